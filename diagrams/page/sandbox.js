// The sandbox walks a graph that the checker wrote. It knows no rule of the language.
class Sandbox {
  constructor(graph) {
    this.graph = graph;
    this.restart(0);
  }

  restart(seed) {
    this.seed = seed;
    this.run = [];
    this.settle();
  }

  get spot() {
    return this.graph.spots[this.run.at(-1)?.target ?? this.seed];
  }

  get choices() {
    return (this.spot.choices ?? []).map(([part, target, about], number) => (
      { ...this.graph.parts[part], target, about, number }
    ));
  }

  // What the reader chose, without the starts that had only one way to go.
  get chosen() {
    return this.run.filter((choice) => !choice.unasked);
  }

  // A spot lists them by channel. Those that were there a step earlier were sent earlier.
  get flyingInOrder() {
    let flying = [];
    for (const spot of [this.seed, ...this.run.map((choice) => choice.target)]) {
      const fresh = [...this.graph.spots[spot].flying];
      const isStill = (part) => fresh.includes(part) && fresh.splice(fresh.indexOf(part), 1);
      flying = [...flying.reverse().filter(isStill).reverse(), ...fresh];
    }
    return flying.map((part) => this.graph.parts[part]);
  }

  get time() {
    return this.run.reduce((sum, choice) => sum + choice.wait, 0);
  }

  take(number) {
    const choice = this.choices[number];
    if (choice) this.run.push(choice);
    this.settle();
  }

  settle() {
    const seen = new Set();
    for (let only; (only = this.choices).length === 1 && only[0].kind === "start";) {
      if (seen.has(only[0].target)) return;
      seen.add(only[0].target);
      this.run.push({ ...only[0], unasked: true });
    }
  }

  undo() {
    if (this.chosen.length) this.run.length = this.run.lastIndexOf(this.chosen.at(-1));
  }

  // Each line comes whole, but for the counters that depend on the way to it.
  script() {
    const rows = structuredClone(this.graph.seeds[this.seed].rows);
    const versions = new Map();
    let time = 0;
    for (const choice of this.run) {
      const [row, version] = [structuredClone(choice.row), versions.get(choice.machine) ?? 0];
      time += choice.wait;
      const at = Number(time.toFixed(6));
      versions.set(choice.machine, version + choice.versions);
      if ("key" in row) row.key = `m${rows.length + 1}`;
      if ("seen" in row) row.seen = version - choice.stale;
      if (choice.ordered) {
        const [field, isSuperseded] = choice.ordered;
        row.with = { ...row.with, [field]: isSuperseded ? 0 : rows.length + 1 };
      }
      const last = rows.at(-1);
      if (row.event || (choice.kind === "deadline" && (last?.event || last?.at !== at))) {
        rows.push({ at, ...row });
      } else if (row.guards) {
        if (!last) rows.push({ create: {} });
        const holder = rows.at(-1).create ?? last;
        holder.guards = { ...holder.guards, ...row.guards };
      }
    }
    return rows.map((row) => `${JSON.stringify(row)}\n`).join("");
  }
}
