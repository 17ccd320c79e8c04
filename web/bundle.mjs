// Writes the report's and the studio's script and style sheet into the working folder, each with its libraries' licences.
import { appendFileSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { build } from "esbuild";

const web = process.argv[2];
for (const name of ["report", "studio"]) {
  const { metafile } = await build({
    entryPoints: { [name]: join(web, "src", name, "main.tsx") },
    outdir: ".",
    nodePaths: [resolve("node_modules")],
    bundle: true,
    minify: true,
    metafile: true,
    loader: { ".png": "empty" },
  });
  const used = Object.entries(metafile.outputs[`${name}.js`].inputs).filter(([, input]) => input.bytesInOutput > 0);
  for (const folder of new Set(used.flatMap(([path]) => path.match(/.*node_modules\/[^/]+/) ?? []))) {
    const licence = readFileSync(join(folder, "LICENSE"), "utf8").replace(/\s+/g, " ");
    appendFileSync(`${name}.js`, `/*! ${folder.split("/").at(-1)}: ${licence}*/\n`);
  }
}
