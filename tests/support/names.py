"""Names, and the searches that must find them, on the server and in the browser alike."""

# ruff: noqa: RUF001

FOUND_BY = {
    "Łukasz Wałęsa": ["lukasz", "ŁUKASZ", "walesa"],
    "Lukasz Nowak": ["lukasz", "ŁUKASZ"],
    "Søren Ærø": ["soren", "soeren", "sören", "aero"],
    "Trần Đức": ["duc", "tran đuc", "Tra\u0302\u0300n"],
    "Đoković": ["dokovic", "djokovic"],
    "Işıl Yılmaz": ["yilmaz", "YILMAZ", "isil"],
    "İpek": ["ipek", "ıpek"],
    "O’Brien": ["o'brien", "o’brien", "o´brien", "o`brien", "obrien"],
    "Pat O'Brien": ["o'brien", "o’brien", "o´brien", "o`brien", "obrien"],
    "Müller": ["muller", "mueller", "müller"],
    "Mueller": ["mueller", "müller"],
    "Strauß": ["strauss", "STRAUẞ"],
    "Þórður": ["thordur"],
    "Kaʻiulani": ["kaiulani", "ka'iulani"],
    "Anne‑Marie": ["anne-marie", "marie anne"],
    "Οδυσσέας": ["ΟΔΥΣΣΕΑΣ", "οδυσ"],
    "Пётр": ["петр", "ПЁТР"],
    "مُحَمَّد": ["محمد"],
    "张伟": ["张", "张伟"],
    "章威": ["章"],
    "김민수": ["민수"],
    "ｻﾄｳ": ["サトウ"],
    "कमल": ["कमल"],
    "कोमल": ["कोमल"],
}
SEARCHES = {
    search: [name for name in FOUND_BY if search in FOUND_BY[name]]
    for searches in FOUND_BY.values()
    for search in searches
}
"""Each search, with all the names that it finds."""
