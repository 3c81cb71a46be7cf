import { element, lineButton, lineGroup, lineOutlines } from "./elements.js";
import { CHECK_NUMBERS, NEXT_BLOCK, summary } from "./messages.js";
import { rate, speak, stepRate, stop } from "./speech.js";
import { upload } from "./upload.js";
import { copied, isUnsureNumber, spoken } from "./words.js";

const byId = (id) => document.getElementById(id);
const REMINDER_MS = 10_000;

let reading = null;
let blocks = [];
let toRepeat = [{ text: byId("status").textContent.trim() }];

// Shows the messages, and speaks them and then the passages.
function tell(messages, passages = []) {
  const paragraphs = messages.map((message) => element("p", message));
  byId("status").replaceChildren(...paragraphs);
  byId("status").scrollIntoView();
  toRepeat = [...paragraphs.map((p) => ({ text: p.textContent, elements: [p] })), ...passages];
  speak(toRepeat);
}

async function read(file) {
  reading?.abort();
  const own = (reading = new AbortController());
  byId("take").classList.remove("welcome");
  byId("take").focus();
  byId("figure").hidden = byId("result").hidden = byId("retry").hidden = true;
  tell(["Reading."]);
  const reminder = setInterval(() => tell(["Still reading."]), REMINDER_MS);
  const { result, failure, canRetry } = await upload(file, own);
  clearInterval(reminder);
  if (own !== reading) return;
  if (result) return show(result);
  if (canRetry) {
    byId("retry").hidden = false;
    byId("retry").onclick = () => read(file);
    byId("retry").focus();
  }
  tell([failure]);
}

function show({ width, height, instances, picture, flaws }) {
  const words = instances.filter((word) => word.text);
  blocks = grouped(words, "block").map((block) => grouped(block, "line"));
  const byBlock = blocks.map((lines) => lines.map(linePassage));
  const passages = byBlock.flat();

  byId("photo").src = picture;
  byId("outlines").setAttribute("viewBox", `0 0 ${width} ${height}`);
  byId("lines").replaceChildren(...byBlock.map(blockElement));
  byId("outlines").replaceChildren(...passages.map(({ elements }) => elements[1]));
  byId("copied").textContent = "";
  byId("figure").hidden = false;
  byId("result").hidden = !words.length;
  byId("legend").hidden = words.every((word) => word.sure);
  const announced = byBlock.flatMap((own, index) => (index ? [{ text: NEXT_BLOCK }, ...own] : own));
  tell(summary(words, flaws), announced);
}

function grouped(words, field) {
  const groups = new Map(words.map((word) => [word[field], []]));
  for (const word of words) groups.get(word[field]).push(word);
  return [...groups.values()];
}

function blockElement(passages, index, all) {
  const buttons = passages.map(({ elements }) => elements[0]);
  return lineGroup(buttons, `Part ${index + 1} of ${all.length}`);
}

function linePassage(line) {
  const passage = { text: spoken(line), elements: [lineButton(line), lineOutlines(line)] };
  const advice = line.some(isUnsureNumber) ? [{ text: CHECK_NUMBERS }] : [];
  for (const each of passage.elements) each.onclick = () => speak([passage, ...advice]);
  return passage;
}

function copy() {
  // The clipboard API is missing over plain HTTP, which is how a phone gets here.
  const fill = (event) => {
    const text = blocks.map((lines) => lines.map(copied).join("\n")).join("\n\n");
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill);
  getSelection().selectAllChildren(byId("heading"));
  const message = document.execCommand("copy") ? "Copied." : "I could not copy the text.";
  getSelection().removeAllRanges();
  document.removeEventListener("copy", fill);
  byId("copied").textContent = message;
  speak([{ text: message, elements: [byId("copied")] }]);
}

function showRate() {
  byId("rate").textContent = `${rate * 100}%`;
}

function changeRate(steps) {
  stepRate(steps);
  showRate();
  speak([{ text: byId("speed").textContent }]);
}

function offer(button, input) {
  button.onclick = () => {
    speak([{ text: "" }]); // Phones speak later only if they first do so during a press.
    input.click();
  };
  input.onchange = () => {
    if (input.files.length) read(input.files[0]);
    input.value = ""; // So that choosing the same file again is a change too.
  };
}

document.querySelector("link[rel=manifest]").href += location.search;
offer(byId("take"), byId("camera"));
offer(byId("pick"), byId("saved"));
byId("stop").onclick = stop;
byId("repeat").onclick = () => speak(toRepeat);
byId("copy").onclick = copy;
byId("slower").onclick = () => changeRate(-1);
byId("faster").onclick = () => changeRate(1);
document.onkeydown = ({ key }) => {
  if (key === "Escape") stop();
};
showRate();
