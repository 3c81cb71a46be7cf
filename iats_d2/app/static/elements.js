// The elements that show a line of words, in the text and on the photo.

import { isNumber, written } from "./words.js";

const SVG = "http://www.w3.org/2000/svg";
const RULER_SIZE = 100;
const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `bold ${RULER_SIZE}px ${getComputedStyle(document.body).fontFamily}`;

export function element(tag, textContent, className = "") {
  return Object.assign(document.createElement(tag), { textContent, className });
}

export function lineButton(line) {
  const button = element("button", "");
  for (const word of line) {
    if (!word.sure) button.append(element("span", "unsure: ", "for-screen-readers"));
    button.append(wordSpan(word), " ");
  }
  return button;
}

export function lineGroup(buttons, name) {
  const group = element("div", "", "block");
  group.setAttribute("role", "group");
  group.setAttribute("aria-label", name);
  group.append(...buttons);
  return group;
}

export function lineOutlines(line) {
  const group = document.createElementNS(SVG, "g");
  for (const { polygon, sure } of line) {
    const shape = group.appendChild(document.createElementNS(SVG, "polygon"));
    shape.setAttribute("points", polygon.join(" "));
    shape.classList.toggle("unsure", !sure);
  }
  return group;
}

function wordSpan(word) {
  const span = element("span", written(word), "word");
  span.classList.toggle("number", isNumber(word));
  span.classList.toggle("unsure", !word.sure);
  span.style.setProperty("--ems", ruler.measureText(span.textContent).width / RULER_SIZE);
  return span;
}
