// Sends a photo to be read, and names the cause if that fails.

const TIMEOUT_MS = 180_000;
const REFUSED = "This address is out of date. Scan the code on the computer again.";
const FINAL_FAILURES = {
  401: REFUSED,
  403: REFUSED,
  413: "That photo is too large. Try a smaller one.",
  415: "That file is not a photo, or is damaged. Try another.",
};
const PASSING_FAILURES = {
  408: "The network is too slow to send the photo.",
  503: "The computer that reads is busy.",
};

// Gives { result } or { failure, canRetry }. Aborting the controller cancels it.
export async function upload(file, controller) {
  const body = await file.arrayBuffer().catch(() => null);
  if (!body) return { failure: "I cannot open that file. It may have been deleted." };
  // AbortSignal.timeout is missing before iOS 16.
  const timer = setTimeout(() => controller.abort(), TIMEOUT_MS);
  const { signal } = controller;
  try {
    // The page's own address holds the token, if there is one.
    const response = await fetch(`view${location.search}`, { method: "POST", body, signal });
    if (response.ok) return { result: await response.json() };
    if (response.status in FINAL_FAILURES) return { failure: FINAL_FAILURES[response.status] };
    return { failure: PASSING_FAILURES[response.status] ?? "Something went wrong.", canRetry: true };
  } catch {
    const failure = signal.aborted
      ? "The computer that reads did not answer."
      : "I cannot reach the computer that reads. Check the network.";
    return { failure, canRetry: true };
  } finally {
    clearTimeout(timer);
  }
}
