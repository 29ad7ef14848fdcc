// A column holds its distinct texts and a code for each row, so that searching and sorting look
// at each text once.
for (const box of document.querySelectorAll(".table")) {
  const find = (selector) => box.querySelector(selector);
  const columns = JSON.parse(find("script").textContent);
  const size = Number(box.dataset.page);
  const all = columns.length ? columns[0].codes.map((_, row) => row) : [];
  let order = all, rows = all, first = 0;

  const draw = () => {
    const shown = rows.slice(first, first + size), body = find("tbody");
    body.replaceChildren();
    for (const row of shown) {
      const line = body.insertRow();
      for (const { texts, codes, numeric } of columns) {
        const cell = line.insertCell();
        cell.textContent = texts[codes[row]];
        if (numeric) cell.className = "number";
      }
    }
    const range = `${first + 1}–${first + shown.length} of ${rows.length.toLocaleString("en")}`;
    const whole = rows.length < all.length ? ` (${all.length.toLocaleString("en")} in all)` : "";
    find("output").textContent = (rows.length ? `Rows ${range}` : "No rows") + whole;
    find(".bar span").hidden = rows.length <= size;
    find("[name=back]").disabled = first === 0;
    find("[name=next]").disabled = first + size >= rows.length;
  };

  // Every word must be in some cell; a word in quotes must be the whole cell.
  const search = () => {
    rows = order;
    for (const [word, whole] of find("input").value.toLowerCase().matchAll(/"([^"]+)"|[^\s"]+/g)) {
      const fits = (text) => (whole ? text === whole : text.includes(word));
      const hits = columns.map(({ texts }) => texts.map((text) => fits(text.toLowerCase())));
      rows = rows.filter((row) => columns.some(({ codes }, k) => hits[k][codes[row]]));
    }
    first = 0;
    draw();
  };

  const sort = ({ texts, codes, numeric }, sign) => {
    const compare = numeric ? (a, b) => a - b || 0 : new Intl.Collator("en", { numeric: true }).compare;
    const keys = numeric ? texts.map(Number) : texts;
    const rank = new Int32Array(texts.length).fill(texts.length); // Empty cells go last.
    texts.map((_, code) => code).filter((code) => texts[code])
      .sort((a, b) => sign * compare(keys[a], keys[b]))
      .forEach((code, place) => (rank[code] = place));
    order = all.slice().sort((a, b) => rank[codes[a]] - rank[codes[b]]);
    search();
  };

  const heads = [...box.querySelectorAll("th")];
  heads.forEach((head, k) => head.addEventListener("click", () => {
    const falling = head.ariaSort === "ascending";
    for (const other of heads) other.removeAttribute("aria-sort");
    head.ariaSort = falling ? "descending" : "ascending";
    sort(columns[k], falling ? -1 : 1);
  }));
  find("input").addEventListener("input", search);
  find("[name=back]").addEventListener("click", () => { first -= size; draw(); });
  find("[name=next]").addEventListener("click", () => { first += size; draw(); });
  search();
}
