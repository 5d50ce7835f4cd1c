import { cpSync } from "node:fs";
import { fileURLToPath } from "node:url";
import tailwind from "@tailwindcss/vite";
import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

const outDir = "../citewell_gateway/static";
const gateway = process.env.CITEWELL_URL ?? "http://127.0.0.1:8420";

function copyWhatIsNotImported() {
  cpSync("src/text/catalog.json", `${outDir}/catalog.json`); // for the gateway's sign-in pages
}

export default defineConfig({
  plugins: [react(), tailwind(), { name: "copy", writeBundle: copyWhatIsNotImported }],
  resolve: { alias: { "~": fileURLToPath(new URL("src", import.meta.url)) } },
  // Nothing is inlined, since the Content-Security-Policy allows no data: URL.
  build: {
    outDir,
    emptyOutDir: true,
    assetsInlineLimit: 0,
    target: "es2023",
    cssTarget: "chrome123",
    reportCompressedSize: false,
  },
  server: { host: "127.0.0.1", proxy: { "/api": gateway, "/login": gateway, "/logout": gateway } },
});
