// The dialog with one image's details.

const dialog = document.getElementById("detail");

// A link to a file fails in silence, so the file is tried first.
function fileLink(path) {
  const note = element("small", { id: "file-note" }), cell = element("span", {}, path, note);
  const refuse = (text) => { note.textContent = text; return cell; };
  if (/^\w{2,}:\/\//.test(path)) return refuse("This file is in remote storage, so the page cannot open it.");
  if (new RegExp(data.containerEnd, "i").test(path)) return refuse("This image is inside a container file, so a browser cannot open it.");
  if (/\.(dcm|dicom|tiff?|hei[cf]|hif)$/i.test(path)) return refuse("A browser cannot open files of this format.");
  const parts = path.replaceAll("\\", "/").replace(/^\/+/, "").split("/").map(encodeURIComponent);
  const href = `file:///${parts.join("/").replace(/^(\w)%3A/, "$1:")}`;
  element("img", {
    onload: () => cell.replaceChildren(element("a", { href, target: "_blank" }, path)),
    onerror: () => refuse("The browser cannot open this file. It may be damaged, have moved, or be on another computer."),
    src: href,
  });
  return cell;
}

// `rows` is the list that the arrows step through.
function drawDetail(row, rows) {
  const at = rows.indexOf(row), repeat = data.repeat[row];
  const step = (by) => { if (at + by in rows) location.replace(detailAddress(rows[at + by])); };
  const stated = Object.keys(facets).filter((name) =>
    !["folder", "format", "pattern"].includes(name) && (name !== "source" || facet(name, row) !== facet("table", row)));
  const facts = [
    ["File", pathOf(row) && fileLink(pathOf(row))],
    ["Size", data.width[row] && `${data.width[row]} × ${data.height[row]} pixels`],
    ...stated.map((name) => [facets[name].title, facet(name, row)]),
    ["Same lesion", repeat >= 0 && element("a", { href: `#gallery?lesion=${repeat}` }, `See all ${count(lesions[repeat].length)} images`)],
    ...Object.values(measures).map(({ title, values }) => [title, values[row]?.toFixed(3)]),
    ...Object.entries(flagsOf.get(row) ?? {}).map(([name, detail]) => [flags[name].title, element("span", { className: "flagged" }, detail)]),
    ["Outline", outlineNote(row)],
    ["Your decision", marksOf(row)],
  ];
  const focused = dialog.contains(document.activeElement) && document.activeElement.id;
  dialog.onkeydown = (event) => {
    if (event.target.tagName === "SELECT") return; // there the arrows choose a class
    if (!event.altKey && !event.metaKey) step({ ArrowLeft: -1, ArrowRight: 1 }[event.key]); // those mean Back and Forward
  };
  dialog.replaceChildren(
    element("div", { className: "pager" }, element("h3", { id: "detail-name" }, data.id[row]),
      button("previous-image", "Previous", () => step(-1), at === 0),
      button("next-image", "Next", () => step(1), at + 1 === rows.length),
      button("close", "Close", () => dialog.close())),
    element("div", { className: "grid wide" }, frame(row), element("table", {},
      facts.filter(([, value]) => value).map(([title, value]) => element("tr", {}, element("th", {}, title), element("td", {}, value))))));
  if (!dialog.open) dialog.showModal();
  (dialog.querySelector(`button[id="${focused}"]`) ?? document.getElementById("close")).focus();
}

dialog.onclick = (event) => { if (event.target === dialog) dialog.close(); };
