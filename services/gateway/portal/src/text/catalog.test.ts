import { expect, test } from "vitest";
import catalog from "./catalog.json";
import evidence from "./evidence.json";

const placeholders = (text) => (text.match(/\{\w+\}/g) ?? []).sort();

test("each text is in both languages, with the same placeholders", () => {
  for (const [key, [english, chinese]] of Object.entries({ ...catalog, ...evidence })) {
    expect(english && chinese, key).toBeTruthy();
    expect(placeholders(chinese), key).toEqual(placeholders(english));
  }
});
