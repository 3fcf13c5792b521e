// The lists, as `view` and `query` describe them.

const TILES = 60, LESIONS = 30, TILES_OF_A_LESION = 12, TILES_OF_A_FLAG = 12, MOST_CHOICES = 300;
const controls = document.getElementById("controls"), results = document.getElementById("results");
const filters = Object.keys(facets).filter((name) => name !== "lesion_id" && varies(name));
let view, query, lowerPaths;

function address(changes) {
  const next = new URLSearchParams(query);
  next.delete("page");
  for (const [name, value] of Object.entries(changes)) value === "" ? next.delete(name) : next.set(name, value);
  return `#${view}?${next}`;
}
const go = (changes) => { location.hash = address(changes); };

function choice(name, title, options) {
  const select = element("select", { name, onchange: () => go({ [name]: select.value }) },
    options.map(([value, text]) => element("option", { value }, text)));
  return element("label", {}, title, select);
}

function facetChoices() {
  const offered = [];
  return filters.flatMap((name) => {
    const { title, codes, values } = facets[name], sizes = values.map(() => 0);
    const sameAs = (other) => codes.every((code, row) => code === facets[other].codes[row]);
    if (values.length > MOST_CHOICES || (name !== "leak" && offered.some(sameAs))) return [];
    offered.push(name);
    codes.forEach((code) => sizes[code]++);
    const start = name === "folder" ? data.root.length : 0;
    const options = values.map((value, code) => [value, `${value.slice(start) || "."} (${count(sizes[code])})`]);
    return choice(name, title, [["", "all"], ...options.filter(([value]) => value)]);
  });
}

function search() {
  const input = element("input", { type: "search", name: "text" });
  input.oninput = () => location.replace(address({ text: input.value }));
  return element("label", {}, facets.lesion_id ? "Name, path or lesion id" : "Name or path", input);
}

// Whether a row passes the filters that all lists share.
function passes() {
  const tests = Object.keys(facets).filter((name) => query.has(name)).map((name) => {
    const { codes, values } = facets[name], code = values.indexOf(query.get(name));
    return (row) => codes[row] === code;
  });
  const text = query.get("text")?.trim().toLowerCase();
  if (text) {
    lowerPaths ??= allRows.map((row) => `${data.id[row]}\n${pathOf(row)}\n${facet("lesion_id", row)}`.toLowerCase());
    tests.push((row) => lowerPaths[row].includes(text));
  }
  return (row) => tests.every((test) => test(row));
}

// `listed` are the rows that the list stands for, on all of its pages.
function paged(items, size, what, draw, listed, note) {
  const pages = Math.max(1, Math.ceil(items.length / size));
  const page = Math.min(Math.max(Math.floor(query.get("page")) || 1, 1), pages);
  // Only the upper pager has ids: a turn of the page goes to the top, and the focus goes along.
  const turn = (text, to, upper) => Object.assign(button("", text, () => {
    document.getElementById(text).focus();
    go({ page: to });
  }, to === page), upper && { id: text });
  const pager = (upper, ...first) => element("div", { className: "pager" }, element("span", {}, ...first),
    upper && dropAll(listed),
    pages > 1 && [turn("First", 1, upper), turn("Previous", Math.max(page - 1, 1), upper),
      element("span", {}, `Page ${count(page)} of ${count(pages)}`),
      turn("Next", Math.min(page + 1, pages), upper), turn("Last", pages, upper)]);
  const total = element("b", { id: "total" }, counted(items.length, what));
  const clear = [...query.keys()].some((name) => name !== "page") && [" · ", element("a", { href: `#${view}` }, "Clear the filters")];
  return [pager(true, total, note, clear), draw(items.slice((page - 1) * size, page * size)), pager(false)];
}

const ORDERS = {
  ...Object.fromEntries(Object.entries(measures).map(([name, { title, values }]) =>
    [name, { title, descending: name !== "sharpness", key: (row) => values[row], text: (row) => `${title}: ${values[row]?.toFixed(3) ?? "none"}` }])),
  size: { title: "Image size", key: (row) => data.width[row] * data.height[row] || null, text: (row) => `${data.width[row]} × ${data.height[row]}` },
  ...Object.fromEntries(filters.map((name) => [name, { title: facets[name].title, key: (row) => facets[name].codes[row] }])),
  id: { title: "Name", key: (row) => data.id[row] },
};

function sorted(rows, order, reversed) {
  if (!order) return reversed ? rows.reverse() : rows;
  const sign = reversed === Boolean(order.descending) ? 1 : -1, keys = allRows.map(order.key);
  const known = rows.filter((row) => keys[row] !== null);
  known.sort((a, b) => sign * ((keys[a] > keys[b]) - (keys[a] < keys[b])));
  return known.concat(rows.filter((row) => keys[row] === null));
}

const sourceLine = (row) => (varies("source") ? facet("source", row) : "");

const gallery = {
  controls: () => [
    facetChoices(),
    choice("flag", "Quality", [["", "all"], ["any", `any flag (${count(flagsOf.size)})`],
      ["none", `no flag (${count(allRows.length - flagsOf.size)})`],
      ...Object.entries(flags).map(([name, { title, rows }]) => [name, `${title.toLowerCase()} (${count(rows.length)})`])]),
    search(),
    choice("sort", "Sort by", [["", "as listed"], ...Object.entries(ORDERS).map(([name, { title }]) => [name, title])]),
    element("button", { type: "button", onclick: () => go({ reverse: query.has("reverse") ? "" : 1 }) }, "Reverse the order"),
  ],
  results() {
    const flag = query.get("flag"), order = ORDERS[query.get("sort")], lesion = lesions[query.get("lesion")];
    const among = !flag ? allRows : flags[flag]?.rows
      ?? allRows.filter((row) => flag === (flagsOf.has(row) ? "any" : "none"));
    const all = among.filter(passes()).filter((row) => !lesion || data.repeat[row] === data.repeat[lesion[0]]);
    // Past the limit of pictures, empty tiles would crowd out the others.
    const pictured = all.filter((row) => data.shown[row] !== states.NOT_CHOSEN || flagsOf.get(row)?.failed);
    const whole = query.has("all") || all.length <= TILES || !pictured.length;
    const rows = sorted(whole ? all : pictured, order, query.has("reverse"));
    const note = [
      lesion && ` of lesion ${query.get("lesion")}`,
      ...(rows.length < all.length ? [" with pictures · ", element("a", { href: address({ all: 1 }) }, `List all ${count(all.length)}`)] : []),
    ];
    const draw = (some) => element("div", { className: "tiles" },
      some.map((row) => tile(row, rows, [sourceLine(row), order?.text?.(row)], flag)));
    return [flags[flag] && element("p", { className: "aside" }, flags[flag].meaning), ...paged(rows, TILES, "image", draw, all, note)];
  },
};

const concerns = Object.entries(data.concerns).filter(([, { repeats }]) => repeats.length)
  .map(([name, { title, repeats }]) => ({ name, title, numbers: new Set(repeats) }));

function likeness(number) {
  const ends = [data.similarity.weakest[number], data.similarity.strongest[number]];
  if (ends[0] === null) return "linked by an id";
  return `similarity ${[...new Set(ends.map((value) => value.toFixed(2)))].join(" to ")}`;
}

function lesionBox(number, listed) {
  const rows = lesions[number], differs = (name) => rows.some((row) => facet(name, row) !== facet(name, rows[0]));
  const telling = ["table", "lesion_id"].filter(differs), photographs = new Set(rows.map((row) => data.photograph[row])).size;
  // One of each kind comes first, so that a lesion's many copies hide no conflict.
  const kinds = rows.map((row) => ["class", "diagnosis", "split", "new", ...telling].map((name) => facets[name]?.codes[row]).join());
  const firsts = new Set(new Map(kinds.map((kind, at) => [kind, rows[at]]).reverse()).values());
  const some = [...rows].sort((a, b) => firsts.has(b) - firsts.has(a)).slice(0, TILES_OF_A_LESION);
  return element("div", { className: "lesion" },
    element("p", {}, element("a", { id: `lesion-${number}`, href: `#gallery?lesion=${number}` }, `Lesion ${number}`),
      `: ${count(rows.length)} images, ${likeness(number)} `,
      concerns.filter(({ numbers }) => numbers.has(number)).map(({ title }) => element("span", { className: "tag" }, title))),
    element("div", {}, some.map((row) => {
      const item = tile(row, listed, telling.map((name) => facet(name, row)));
      if (photographs > 2) item.lastChild.append(differentLesion(row, "Another lesion"));
      return item;
    })),
    photographs === 2 && element("div", { className: "marks" }, differentLesion(rows[0], "These are different lesions")));
}

const repeats = {
  controls: () => [
    choice("concern", "Concern", [["", "all"], ...concerns.map(({ name, title, numbers }) => [name, `${title} (${count(numbers.size)})`])]),
    facetChoices(),
    search(),
  ],
  results() {
    const among = query.has("concern") ? data.concerns[query.get("concern")]?.repeats ?? [] : [...lesions.keys()];
    const wanted = passes(), numbers = among.filter((number) => lesions[number].some(wanted));
    const draw = (some) => {
      const listed = some.flatMap((number) => lesions[number]);
      return element("div", { className: "lesions" }, some.map((number) => lesionBox(number, listed)));
    };
    return [
      element("p", { className: "aside" }, "These images are matched by their pixels or by their ids, and the most serious cases come first. Near a similarity of 0.6, two lesions may only look alike. The tick for the whole list drops only the images that pass the filters. To keep one image of each lesion, use --drop duplicates."),
      ...paged(numbers, LESIONS, "lesion", draw, numbers.flatMap((number) => lesions[number]).filter(wanted)),
    ];
  },
};

const flagged = {
  controls: facetChoices,
  results() {
    const wanted = passes(), lists = Object.entries(flags).flatMap(([name, { title, meaning, rows: all }]) => {
      const rows = all.filter(wanted);
      return rows.length ? [
        element("h2", {}, `${title}: ${counted(rows.length, "image")}`),
        element("div", { className: "pager" }, element("span", { className: "aside" }, `${meaning} `,
          rows.length > TILES_OF_A_FLAG && element("a", { href: `#gallery?flag=${name}&${query}` }, `See all ${count(rows.length)}`)),
          dropAll(rows, `drop-${name}`)),
        element("div", { className: "tiles" }, rows.slice(0, TILES_OF_A_FLAG).map((row) => tile(row, rows, [sourceLine(row)], name))),
      ] : [];
    });
    return lists.length ? lists : [element("p", {}, "No image is flagged.")];
  },
};

const decisionList = {
  controls: () => [],
  results() {
    const rowOf = new Map(allRows.map((row) => [nameOf(row), row]));
    const short = (name) => (name.startsWith(data.root) ? name.slice(data.root.length) : name);
    const image = (name) => element("td", {}, rowOf.has(name) && frame(rowOf.get(name)), short(name));
    // An undone decision stays in the list until the list is drawn again, so that it can be put back.
    const line = (one) => element("tr", {}, element("td", {}, one.decision), image(one.a),
      isOfPair(one.decision) ? image(one.b) : element("td", {}, one.value),
      element("td", { className: "aside" }, given.get(keyOf(one))?.value === one.value ? "given to this audit" : "marked here"),
      element("td", {}, tick("holds", "Holds", `${one.decision} ${one.image}`, () => decisions.has(keyOf(one)), (on) => (on ? decide([], [one]) : decide([one], [])))));
    const draw = (some) => element("table", { className: "decisions" },
      element("tr", {}, ["Decision", "Image", "Value", "Source", ""].map((title) => element("th", {}, title))), some.map(line));
    return [
      element("p", { className: "aside" }, `The button at the top saves all of these as ${data.decisions.file}. Give that file to any command with --decisions. The other lists change when you run the audit with it.`),
      ...paged(decisionRows(), TILES, "decision", draw, []),
    ];
  },
};

const VIEWS = new Map([["gallery", gallery], ["repeats", repeats], ["flags", flagged], ["decisions", decisionList]]);

function drawList(changedView) {
  const list = VIEWS.get(view);
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${view}` ? "page" : null;
  document.getElementById("overview-view").hidden = Boolean(list);
  document.getElementById("list-view").hidden = !list;
  if (!list) return;
  if (changedView) controls.replaceChildren(...list.controls().flat());
  for (const field of controls.querySelectorAll("[name]")) {
    const value = query.get(field.name) ?? "";
    if (field.value !== value) field.value = value;
  }
  results.replaceChildren(...list.results().filter(Boolean));
}

controls.onsubmit = (event) => event.preventDefault();
