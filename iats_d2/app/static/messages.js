// What the app says about a result, before it reads the text.

import { isUnsureNumber } from "./words.js";

export const CHECK_NUMBERS = "Take the photo again to check the unsure numbers.";
// Without it, a number that starts a block would seem to belong to the last words of another.
export const NEXT_BLOCK = "Next part.";

export function summary(words, { dark, blurred, cut_sides: sides }) {
  const advice = [
    words.some(isUnsureNumber) && CHECK_NUMBERS,
    dark && "The photo is too dark. Add light, or use the flash.",
    blurred && "The photo is blurred. Hold still, a little further away.",
    sides.length && offTheEdge(sides),
  ].filter(Boolean);
  if (words.length) return [count(words), ...advice];
  return ["I found no text.", ...(advice.length ? advice : ["Try moving closer."])];
}

function count(words) {
  const found = `I found ${words.length} ${words.length > 1 ? "words" : "word"}`;
  const unsure = words.filter((word) => !word.sure).length;
  return unsure ? `${found}, and am unsure of ${words.length > 1 ? unsure : "it"}.` : `${found}.`;
}

function offTheEdge(sides) {
  if (sides.length > 1) return "Text runs off the edges. Move further away.";
  const way = { top: "up", bottom: "down" }[sides[0]] ?? sides[0];
  return `Text runs off the ${sides[0]} edge. Aim further ${way}.`;
}
