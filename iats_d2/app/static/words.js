// How the words of a result are written and pronounced.

const UNKNOWN_SIGN = "\ufffd";
const SIGN_NAMES = {
  [UNKNOWN_SIGN]: "unknown sign",
  "-": "dash",
  "/": "slash",
  ".": "dot",
  ",": "comma",
  ":": "colon",
  "+": "plus",
  "#": "hash",
  "*": "star",
};
const UNITS = "st|nd|rd|th|[ap]m|[mkc]?[glm]|mcg|iu|oz|lbs?|ft|mph|k?w|v|k?cal|h|hrs?|mins?|p|[mgt]b";
const QUANTITY = new RegExp(`(?<start>^|[^\\p{L}\\d])(\\d+x)?\\d+(${UNITS})(?![\\p{L}\\d])`, "giu");
const PRICE = /^\D*\d[\d,.]*[.,]\d\d$/;
const DATE_OR_YEARS = /^(\d{4}-\d\d-\d\d|\d\d?-\d\d?-\d{4}|(19|20)\d\d-(19|20)\d\d)$/;
const MIN_PLAIN_CODE_DIGITS = 5;
const MIN_GROUPED_CODE_DIGITS = 7;

export const isNumber = ({ text }) => /[\p{N}\ufffd]/u.test(text);
export const isUnsureNumber = (word) => isNumber(word) && !word.sure;
export const written = ({ text }) => text.split(UNKNOWN_SIGN).join("?");

export function copied(line) {
  return line.map((word) => written(word) + (isUnsureNumber(word) ? " (?)" : "")).join(" ");
}

export function spoken(line) {
  const said = line.map((word) => {
    const text = pronounced(word.text);
    // The warning comes first, so that it is heard even if speech is stopped at the number.
    return isUnsureNumber(word) ? `(unsure number: ${text})` : text;
  });
  return said.join(" ");
}

function pronounced(text) {
  const bare = text.replace(/[()]|[.,:;!?]+$/g, "");
  if (isCode(bare)) return `${[...bare].map((sign) => SIGN_NAMES[sign] ?? sign).join(", ")},`;
  return text.split(UNKNOWN_SIGN).join(` ${SIGN_NAMES[UNKNOWN_SIGN]} `).trim();
}

// A voice would read these as a word, or as an amount in millions.
function isCode(text) {
  if (PRICE.test(text) || DATE_OR_YEARS.test(text)) return false;
  if (/^0\d+$/.test(text)) return true;
  if (/^\d+$/.test(text)) return text.length >= MIN_PLAIN_CODE_DIGITS && !text.endsWith("000");
  if (/^[+#]?\d[\d-]+$/.test(text)) return text.match(/\d/g).length >= MIN_GROUPED_CODE_DIGITS;
  return /\p{L}\d|\d\p{L}|^[A-Z]{1,3}-\d/u.test(text.replace(QUANTITY, "$<start>"));
}
