// Speaks passages, each { text, elements }, and highlights the elements of the one being spoken.

const RATES = [0.5, 0.75, 1, 1.25, 1.5, 2, 2.5];
const RATE_KEY = "speech-rate";

export let rate = rememberedRate();
// Holding them also keeps browsers from freeing utterances before their events fire.
let utterances = [];
let highlighted = [];

export function speak(passages) {
  stop();
  if (!window.speechSynthesis) return;
  utterances = passages.map(({ text, elements = [] }) =>
    Object.assign(new SpeechSynthesisUtterance(text), {
      lang: document.documentElement.lang,
      rate,
      onstart: () => highlight(elements),
      onend: () => highlight([]),
      onerror: () => highlight([]),
    }),
  );
  for (const utterance of utterances) speechSynthesis.speak(utterance);
}

export function stop() {
  // Their events come late, and would clear the next passage's highlight.
  for (const each of utterances) each.onstart = each.onend = each.onerror = null;
  utterances = [];
  window.speechSynthesis?.cancel();
  highlight([]);
}

export function stepRate(steps) {
  rate = RATES[RATES.indexOf(rate) + steps] ?? rate;
  try {
    localStorage.setItem(RATE_KEY, rate);
  } catch {
    // Where storage is blocked, the rate lasts for this visit.
  }
}

function rememberedRate() {
  try {
    return RATES.find((each) => each === Number(localStorage.getItem(RATE_KEY))) ?? 1;
  } catch {
    return 1;
  }
}

function highlight(elements) {
  for (const element of highlighted) element.classList.remove("speaking");
  for (const element of elements) element.classList.add("speaking");
  highlighted = elements;
  elements[0]?.scrollIntoView({ block: "nearest" });
}
