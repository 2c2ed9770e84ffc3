// Reads a JSON list of state diagrams, and writes what Mermaid's own parser finds in each.
import { readFileSync } from "node:fs";
import { JSDOM } from "jsdom";

globalThis.window = new JSDOM("").window;
globalThis.document = window.document;
const { default: mermaid } = await import("mermaid");

// Mermaid keeps `#35;` in a form of its own until it has drawn the diagram.
const plain = (text) =>
  [text ?? []].flat().flatMap((part) => part.split(/<br\/?>/)).filter(Boolean)
    .map((line) => line.replace(/ﬂ°°(\d+)¶ß/g, (_, code) => String.fromCodePoint(code)));

const found = [];
for (const source of JSON.parse(readFileSync(0, "utf8"))) {
  try {
    await mermaid.parse(source);
    const { nodes, edges } = (await mermaid.mermaidAPI.getDiagramFromText(source)).db.getData();
    found.push({
      nodes: nodes.map(({ id, shape, parentId, label, description }) => (
        { id, shape, parent: parentId ?? null, text: [...plain(label), ...plain(description)] }
      )),
      edges: edges.map(({ start, end, label }) => [start, end, plain(label)]),
    });
  } catch (error) {
    found.push({ error: String(error) });
  }
}
console.log(JSON.stringify(found));
