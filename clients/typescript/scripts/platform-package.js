// Makes the package that carries a `writgate` program for this platform, ready for `npm pack`.

import { chmodSync, copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";

const [binary, folder] = process.argv.slice(2);
if (!folder) {
  console.error("usage: node scripts/platform-package.js PATH/TO/writgate FOLDER");
  process.exit(2);
}
const { version, license } = JSON.parse(readFileSync(new URL("../package.json", import.meta.url)));
const { platform, arch } = process;
const file = platform === "win32" ? "writgate.exe" : "writgate";
const manifest = {
  name: `writgate-${platform}-${arch}`,
  description: `The writgate program for ${platform} on ${arch}`,
  version,
  license,
  os: [platform],
  cpu: [arch],
  bin: { writgate: file },
};
mkdirSync(folder, { recursive: true });
copyFileSync(binary, path.join(folder, file));
chmodSync(path.join(folder, file), 0o755);
writeFileSync(path.join(folder, "package.json"), JSON.stringify(manifest, null, 2));
