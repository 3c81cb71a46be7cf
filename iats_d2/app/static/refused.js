import { speak } from "./speech.js";

const passages = [...document.querySelector("main").children].map((element) => ({
  text: element.textContent,
  elements: [element],
}));

document.getElementById("repeat").onclick = () => speak(passages);
speak(passages); // Most browsers stay silent until a press.
