// Searches a list that the browser holds whole. It finds what the API's search.py would, from the
// same table of letters.
import LETTERS from "./letters.json" with { type: "json" };

const IGNORED = new RegExp(LETTERS.ignored, "g");
const replaced = (text, table) => text.replace(/[^ -~]/g, (letter) => table[letter] ?? letter);

// Decomposing parts an accent from its letter, but would turn ´ into a space.
function folded(text) {
  const parted = text.replace(IGNORED, "").normalize("NFKD").toLowerCase();
  return replaced(parted.replace(IGNORED, ""), LETTERS.plain);
}

// Müller is typed both as muller and as mueller.
const spellings = (text) => [
  folded(text),
  folded(replaced(text.normalize("NFC").toLowerCase(), LETTERS.spelt_out)),
];

// The rows in whose `fields` each word of the search occurs.
export function rowsFound(rows, search, fields) {
  if (!search) return rows;
  const words = search.split(/\s+/).map(spellings);
  return rows.filter((row) => {
    const texts = spellings(fields.map((field) => row[field]).join(" "));
    return words.every((word) => word.some((spelling, index) => texts[index].includes(spelling)));
  });
}
