// Keeps each answer as it is given, sends the forms, and shows the page that comes back.
import { refresh } from "./controls.js";
import { drop, isWaiting, post } from "./outbox.js";
import { answerForm, fill, find, recall, remember, tell } from "./page.js";

const QUIET_MILLISECONDS = 2500; // A correction is left to be finished before it is sent unasked.
let state = null;

function begin() {
  state = { ...recall(), readyAt: 0 };
  // Someone who was signed out under an open page may be about to come back to it.
  if (find("main").dataset.notice !== "signed_out") remember(state);
  const form = answerForm();
  for (const [name, values] of Object.entries(state.unsent)) fill(form, name, values);
  state.shownAt = performance.now() - Number(form?.elements.milliseconds?.value ?? 0);
  refresh();
  if (Object.keys(state.unsent).length) keep(form);
}

function note(input) {
  state.unsent[input.name] = new FormData(input.form).getAll(input.name);
  remember(state);
}

function noteTime() {
  const time = answerForm()?.elements.milliseconds;
  if (!time) return;
  time.value = Math.round(performance.now() - state.shownAt);
  note(time);
}

// Only the changed fields are named, so that a second tab's blanks wipe nothing.
function keep(form) {
  if (!form.matches("[data-keep]")) return;
  const own = state;
  let sent = null;
  post({
    address: "keep",
    body() {
      sent = { ...own.unsent };
      const changed = Object.keys(sent).map((name) => ["changed", name]);
      return new URLSearchParams([...new FormData(form), ...changed]);
    },
    done(status) {
      if (status !== 204) return true; // The page is stale, which its Continue will bring out.
      const names = Object.keys(own.unsent);
      const kept = names.filter((name) => own.unsent[name] === sent[name]);
      // After a reload the next page needs them again: it may have been written before they came.
      for (const name of own.leaving ? [] : kept) delete own.unsent[name];
      if (own === state) remember(state);
      return kept.length === names.length;
    },
  });
}

// Each try sends the form as it is now. The server lets a later revision replace an earlier one.
function answer(form) {
  const own = state;
  let sent = null;
  own.readyAt = 0;
  noteTime();
  drop("answer");
  post({
    address: "answer",
    body() {
      if (performance.now() < own.readyAt) return null;
      if (!form.checkValidity()) {
        drop("answer");
        form.reportValidity();
        return null;
      }
      sent = own.revision;
      const stamp = Object.entries({ sender: own.sender, revision: sent });
      return new URLSearchParams([...new FormData(form), ...stamp]);
    },
    done: (status, page, text) => sent === own.revision && show(page, text),
  });
}

function submit(form) {
  const address = form.getAttribute("action");
  const fields = new URLSearchParams(new FormData(form));
  if (address === "withdraw") ["keep", "answer", "leave"].forEach(drop);
  if (address === "consent" || address === "resume") ["consent", "resume"].forEach(drop);
  post({ address, body: () => fields, done: (status, page, text) => show(page, text) });
}

function show(next, text) {
  if (!next) return tell(text);
  const { page, notice } = next.dataset;
  const onlyRefused = ["invalid", "unknown_code", "no_cookie", "sound_wrong", "sound_unplayed"];
  if (page === find("main").dataset.page && onlyRefused.includes(notice)) {
    return tell(next.querySelector("#notice").textContent); // What was filled in stays.
  }
  ["keep", "answer"].forEach(drop); // They belong to the page that is going.
  find("main").replaceWith(next);
  find("h1").focus();
  scrollTo(0, 0);
  begin();
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  if (isWaiting("withdraw")) return;
  if (event.target === answerForm()) answer(event.target);
  else submit(event.target);
});

document.addEventListener("input", ({ target }) => {
  if (target.name === "sure") drop("withdraw");
  if (!target.form || target.form !== answerForm()) return;
  if (target.type !== "hidden") state.readyAt = performance.now() + QUIET_MILLISECONDS;
  state.revision++;
  state.leaving = false;
  note(target);
  noteTime();
  refresh();
  if (!isWaiting("withdraw")) keep(target.form);
});

addEventListener("pagehide", noteTime);
addEventListener("beforeunload", (event) => {
  state.leaving = true;
  if (["answer", "withdraw", "leave"].some(isWaiting)) event.preventDefault();
});
begin();
