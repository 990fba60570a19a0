// Searches a list that the browser holds whole. Like the API, it ignores letter case and accents.

const PLAIN_LETTERS = { ł: "l", ø: "o", đ: "d", ı: "i", ß: "ss", æ: "ae", "’": "'" };

const folded = (text) =>
  text
    .toLowerCase()
    .normalize("NFKD")
    .replace(/\p{Mark}/gu, "")
    .replace(/[^ -~]/g, (letter) => PLAIN_LETTERS[letter] ?? letter);

// The rows in whose `fields` each word of the search occurs.
export function rowsFound(rows, search, fields) {
  if (!search) return rows;
  const words = folded(search).split(/\s+/);
  return rows.filter((row) => {
    const text = folded(fields.map((field) => row[field]).join(" "));
    return words.every((word) => text.includes(word));
  });
}
