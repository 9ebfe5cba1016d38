// Builds dist/, which is committed so that building salar needs only cargo. With --check, it fails if dist/ is stale.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const { outputFiles } = await build({
  entryPoints: [
    { in: "src/main.tsx", out: "console" },
    { in: "src/style.css", out: "console" },
  ],
  outdir: "dist",
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  banner: { js: "/* Includes Preact: MIT License, Copyright (c) 2015-present Jason Miller */" },
  write: false,
});

for (const { path, text } of outputFiles) {
  if (!process.argv.includes("--check")) {
    writeFileSync(path, text);
  } else if (!existsSync(path) || readFileSync(path, "utf8") !== text) {
    console.error(`${path} is stale: run \`npm run build\` in crates/salar-api/console`);
    process.exitCode = 1;
  }
}
