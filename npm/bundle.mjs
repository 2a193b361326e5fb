// Run by `npm pack`: builds the wheel into wheel/, beside its hash, which names the launcher's environment.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";

rmSync("wheel", { recursive: true, force: true });
const build = ["build", "--quiet", "--wheel", "--no-create-gitignore", "--out-dir", "wheel", ".."];
execFileSync(process.env.FRESHBENCH_UV || "uv", build, { stdio: "inherit" });

const [wheel] = readdirSync("wheel");
const version = wheel.split("-")[1];
if (version !== JSON.parse(readFileSync("package.json")).version) {
  console.error(`The wheel is version ${version}. Put that in npm/package.json.`);
  process.exit(1);
}
writeFileSync("wheel/sha256", createHash("sha256").update(readFileSync(`wheel/${wheel}`)).digest("hex"));
