// The address holds the view, its filters and the open image, so that Back and bookmarks work.

const places = new Map(); // where the reader was in each list, by its address
let listAddress, openRow = null, opener = null;

const detailAddress = (row) => `${listAddress}&image=${row}`;
const tileOf = (row) =>
  document.getElementById(opener?.id.replace(/\d+$/, row)) ?? results.querySelector(`.tile[id$="-${row}"]`);

function openDetail(row, from) {
  opener = from;
  location.hash = detailAddress(row);
}

// However the dialog was closed, its entry leaves the history. That of a bookmark has no list before it.
dialog.onclose = () => {
  if (openRow === null || dialog.open) return;
  opener ? history.back() : location.replace(listAddress);
};

function changeList(name, parameters, visited) {
  const focused = document.activeElement, changedView = name !== view;
  places.set(listAddress, { top: scrollY, focused: focused.id ? focused.id : focused });
  [view, query, listAddress, opener] = [name, parameters, `#${name}?${parameters}`, null];
  drawList(changedView);
  const place = (visited && places.get(listAddress)) || { top: 0, focused: focused.id };
  const again = typeof place.focused === "string" ? document.getElementById(place.focused) : place.focused;
  const section = document.querySelector("section:not([hidden])");
  const target = [again, focused, section].find((one) => one !== document.body && one?.checkVisibility());
  target.focus({ preventScroll: true });
  scrollTo(0, place.top);
}

function show() {
  const [stated, text] = location.hash.slice(1).split("?"), parameters = new URLSearchParams(text);
  const name = VIEWS.has(stated) ? stated : "overview", closed = openRow;
  openRow = /^\d+$/.test(parameters.get("image")) && parameters.get("image") in allRows ? Number(parameters.get("image")) : null;
  parameters.delete("image");
  const sameList = `#${name}?${parameters}` === listAddress;
  if (openRow === null) dialog.close();
  if (!sameList) changeList(name, parameters, history.state === "visited");
  else if (openRow === null && closed !== null) tileOf(closed)?.focus();
  if (openRow !== null) drawDetail(openRow, (opener ?? tileOf(openRow))?.stepsThrough ?? [openRow]);
  history.replaceState("visited", "");
}

// The top bar wraps in a narrow window, and must never cover what has the focus.
new ResizeObserver(([{ target }]) => {
  document.documentElement.style.scrollPaddingTop = `${target.offsetHeight + 8}px`;
}).observe(document.querySelector("nav"));

history.scrollRestoration = "manual";
addEventListener("hashchange", show);
show();
