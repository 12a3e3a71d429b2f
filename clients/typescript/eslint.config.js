import js from "@eslint/js";
import ts from "typescript-eslint";

const names =
  "AbortController Blob Buffer FormData Headers ReadableStream Request Response URL URLSearchParams " +
  "console fetch performance process setTimeout";

export default [
  { ignores: ["dist"] },
  js.configs.recommended,
  ...ts.configs.recommendedTypeChecked.map((config) => ({ ...config, files: ["**/*.ts"] })),
  { files: ["**/*.ts"], languageOptions: { parserOptions: { projectService: true } } },
  {
    files: ["**/*.js"],
    languageOptions: { globals: Object.fromEntries(names.split(" ").map((n) => [n, "readonly"])) },
  },
];
