// Keeps the list of alerts current. The server renders and escapes each one.
const list = document.querySelector("[data-live]");
const state = document.querySelector("#live-state");
const source = new EventSource(list.dataset.live);
const MOST_SHOWN = 500;

source.onopen = () => (state.textContent = "Live");
source.onerror = () => {
  const closed = source.readyState === EventSource.CLOSED;
  state.textContent = closed ? "Not live: reload the page" : "Reconnecting…";
};
source.onmessage = (event) => {
  const { id, html } = JSON.parse(event.data);
  const shown = document.getElementById(`alert-${id}`);
  if (!html) shown?.remove();
  else if (shown) shown.outerHTML = html;
  else list.insertAdjacentHTML("afterbegin", html);
  list.children[MOST_SHOWN]?.remove();
};
