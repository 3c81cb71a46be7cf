const byId = (id) => document.getElementById(id);
const SVG = "http://www.w3.org/2000/svg";
const TIMEOUT_MS = 180_000;
const FAILURES = {
  401: "This address is out of date. Please scan the code on the computer again.",
  413: "That photo is too large. Please try a smaller one.",
  415: "That file is not a photo that I can open. Please try another.",
  503: "I am busy just now. Please press DETECT again.",
};

let photo = null;
let lines = [];

function speak(sentences) {
  window.speechSynthesis?.cancel();
  for (const sentence of sentences) {
    window.speechSynthesis?.speak(new SpeechSynthesisUtterance(sentence));
  }
}

function tell(message) {
  byId("status").textContent = message;
  speak([message]);
}

function choose(input) {
  if (!input.files.length) return;
  photo = input.files[0];
  input.value = ""; // So that choosing the same file again is a change too.
  URL.revokeObjectURL(byId("photo").src);
  byId("photo").src = URL.createObjectURL(photo);
  byId("outlines").replaceChildren();
  byId("figure").hidden = byId("detect").hidden = false;
  byId("result").hidden = true;
  byId("take").classList.remove("main");
  byId("take").textContent = "Take another photo";
  byId("detect").focus();
  tell("Your photo is ready. Press DETECT.");
}

async function detect() {
  const sent = photo;
  if (byId("detect").ariaDisabled === "true") return;
  byId("detect").ariaDisabled = "true";
  tell("Reading."); // Phones speak later only if they first do so during a press.
  let result, failure;
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    // The page's own address holds the token, if there is one.
    const response = await fetch(`read${location.search}`, { method: "POST", body: sent, signal });
    if (response.ok) result = await response.json();
    else failure = FAILURES[response.status] ?? "Something went wrong. Please try again.";
  } catch {
    failure = "I cannot reach the computer that reads. Please check the network and try again.";
  }
  byId("detect").ariaDisabled = "false";
  if (sent !== photo) return;
  if (failure) tell(failure);
  else show(result);
}

function show({ width, height, instances }) {
  const words = instances.filter((word) => word.text);
  byId("detect").hidden = true;
  byId("take").classList.add("main");
  if (!words.length) {
    byId("take").focus();
    tell("I found no text in this photo. Try moving closer, or adding light.");
    return;
  }
  byId("outlines").setAttribute("viewBox", `0 0 ${width} ${height}`);
  byId("outlines").replaceChildren(...words.map(outline));

  const byLine = new Map();
  for (const { line, text } of words) byLine.set(line, [...(byLine.get(line) ?? []), text]);
  lines = [...byLine.values()].map((texts) => texts.join(" "));
  byId("lines").replaceChildren(...lines.map(paragraph));
  byId("result").hidden = false;
  byId("status").textContent = `I found ${words.length} ${words.length > 1 ? "words" : "word"}.`;
  byId("heading").focus();
  speak(lines);
}

function outline({ polygon }) {
  const shape = document.createElementNS(SVG, "polygon");
  shape.setAttribute("points", polygon.join(" "));
  return shape;
}

function paragraph(text) {
  return Object.assign(document.createElement("p"), { textContent: text });
}

function copy() {
  // The clipboard API is missing over plain HTTP, which is how a phone gets here.
  const fill = (event) => {
    event.clipboardData.setData("text/plain", lines.join("\n"));
    event.preventDefault();
  };
  document.addEventListener("copy", fill);
  getSelection().selectAllChildren(byId("lines"));
  const copied = document.execCommand("copy");
  getSelection().removeAllRanges();
  document.removeEventListener("copy", fill);
  tell(copied ? "Copied." : "I could not copy the text.");
}

document.querySelector("link[rel=manifest]").href += location.search;
byId("take").onclick = () => byId("camera").click();
byId("pick").onclick = () => byId("saved").click();
byId("camera").onchange = byId("saved").onchange = (event) => choose(event.target);
// Not every browser can show HEIC or TIFF, which are read all the same.
byId("photo").onerror = () => (byId("figure").hidden = true);
byId("detect").onclick = detect;
byId("repeat").onclick = () => speak(lines);
byId("stop").onclick = () => speak([]);
byId("copy").onclick = copy;
