// Every page works without this script. It adds live updates, carries a search on, and keeps what
// was typed in a form.

const SIGNED_OUT = "You are signed out.";
const PENDING_DELAY = 300;
const LONGEST_PENDING_DELAY = 5000;
const IDLE_DELAY = 5000;
const MOST_STRETCHES = 100;

const byId = (id) => document.getElementById(id);

// The server answers this script with no redirect of its own, so any redirect leads to a login page.
async function ask(url, options = {}) {
  try {
    const headers = { "Hookpost-Script": "1" };
    const response = await fetch(url, { ...options, headers, redirect: "manual" });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const signedOut = response.status === 401 || response.type === "opaqueredirect";
    return { status: response.status, location: response.headers.get("Location"), page, signedOut };
  } catch {
    return { status: 0 };
  }
}

function alertWith(id, text) {
  byId(id)?.remove();
  const notice = Object.assign(document.createElement("p"), { id, className: "notice bad" });
  return Object.assign(notice, { role: "alert", tabIndex: -1, textContent: text });
}

// Live updates: fetch the page again, and swap in the parts that changed.

function swapParts(fresh) {
  const news = [];
  // The forms keep their id, so that a part with a button differs only when something happened.
  const formId = document.querySelector("[name=form_id]")?.value;
  if (formId) for (const input of fresh.querySelectorAll("[name=form_id]")) input.value = formId;
  for (const part of document.querySelectorAll("[data-live]")) {
    const replacement = fresh.getElementById(part.id);
    if (!replacement || replacement.innerHTML === part.innerHTML) continue;
    const focused = part.contains(document.activeElement) ? document.activeElement : null;
    if (replacement.dataset.announce !== part.dataset.announce) news.push(replacement.dataset.announce);
    part.replaceWith(replacement);
    if (focused) {
      const successor = byId(focused.id) ?? replacement;
      if (successor === replacement) replacement.tabIndex = -1;
      successor.focus({ preventScroll: true });
    }
  }
  if (news.length) byId("announcer").textContent = news.join(" ");
}

function stopUpdating(reason) {
  document.body.classList.remove("live");
  const notice = alertWith("stopped", `${reason} This page no longer updates. `);
  notice.append(Object.assign(document.createElement("a"), { href: "", textContent: "Reload it" }));
  byId("main").prepend(notice);
}

async function keepUpdating() {
  document.body.classList.add("live");
  let pendingDelay = PENDING_DELAY;
  while (true) {
    const isPending = document.querySelector("[data-pending]");
    await new Promise((resolve) => setTimeout(resolve, isPending ? pendingDelay : IDLE_DELAY));
    pendingDelay = isPending ? Math.min(pendingDelay * 1.5, LONGEST_PENDING_DELAY) : PENDING_DELAY;
    if (document.hidden) continue;
    const answer = await ask(location.href);
    if (answer.signedOut) return stopUpdating(SIGNED_OUT);
    if (answer.status === 403 || answer.status === 404) {
      return stopUpdating(`${answer.page.querySelector("h1")?.textContent ?? "This is gone"}.`);
    }
    if (answer.status === 200) swapParts(answer.page);
  }
}

// Searches: each request reads a bounded stretch, so the script goes on until one has a match.

async function searchOn() {
  for (let stretch = 0; stretch < MOST_STRETCHES && byId("search-on"); stretch++) {
    const url = byId("search-on").href;
    byId("results").querySelector(".lead").textContent = "Searching…";
    const answer = await ask(url);
    if (answer.status !== 200) return location.assign(url);
    byId("results").replaceWith(answer.page.getElementById("results"));
    history.replaceState(null, "", url);
  }
  byId("announcer").textContent = byId("results").querySelector("p")?.textContent ?? "Found.";
}

// Forms: they are sent from here, so that a refusal, an outage or an ended sign-in loses nothing.

function show(page) {
  document.title = page.title;
  byId("main").replaceWith(page.getElementById("main"));
}

function showRefused(form, page) {
  // The server sends no secret back, so each is carried over from the form that was sent.
  for (const box of page.querySelectorAll("[data-withheld]")) {
    box.value = form.elements[box.name].value;
    box.required = false;
  }
  for (const note of page.querySelectorAll(".retype")) note.remove();
  show(page);
  (document.querySelector("[aria-invalid]") ?? byId("failure")).focus({ preventScroll: true });
  byId("failure").scrollIntoView({ block: "center" });
}

function showTrouble(form, answer) {
  const cause = answer.signedOut
    ? `${SIGNED_OUT} Sign in again in another tab, then send this form again.`
    : (answer.page?.getElementById("failure")?.textContent ?? "No answer came. Try again.");
  const notice = alertWith("failure", `${cause} What you typed is still here.`);
  form.querySelector("h1").after(notice);
  notice.focus();
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.id !== "dialog") return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  const answer = await ask(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) });
  if (answer.status === 204) return location.assign(answer.location);
  form.ariaBusy = null;
  if (answer.page?.getElementById("secret")) {
    show(answer.page);
    offerSecret();
  } else if (answer.page?.getElementById("dialog")) {
    showRefused(form, answer.page);
  } else {
    showTrouble(form, answer);
  }
});

function offerSecret() {
  // A reload then shows the webhook, and does not send the form a second time.
  history.replaceState(null, "", byId("done").href);
  document.querySelector("h1").focus();
  byId("copy").hidden = !navigator.clipboard;
  byId("copy").addEventListener("click", async () => {
    getSelection().selectAllChildren(byId("secret"));
    await navigator.clipboard.writeText(byId("secret").textContent).then(
      () => (byId("copy").textContent = byId("announcer").textContent = "Copied"),
      () => (byId("copy").textContent = "Selected: copy it now"),
    );
  });
}

// On a fast line, a double click's second half lands on the page that the first brought. There it
// would undo Pause, replay once more, or leave a secret that is shown only once.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button, #done")) event.preventDefault();
});

// A page that Back restores would show old rows under new boxes, and buttons that have been used.
// Only a form that is still being filled stays as it was.
addEventListener("pageshow", (event) => {
  const isBeingFilled = byId("dialog") && !byId("dialog").ariaBusy;
  if (event.persisted && !isBeingFilled) location.reload();
});

// A notice tells of one action, so a reload or a shared link does not repeat it.
if (byId("notice")) {
  const url = new URL(location);
  for (const name of ["notice", "recovered"]) url.searchParams.delete(name);
  history.replaceState(null, "", url);
}
if (byId("secret")) offerSecret();
if (byId("search-on")) searchOn();
if (document.querySelector("[data-live]")) keepUpdating();
