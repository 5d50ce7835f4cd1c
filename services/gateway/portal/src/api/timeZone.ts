const name = Intl.DateTimeFormat().resolvedOptions().timeZone;

/** The browser's, which tells a run what today's date is. Chromium has a name for not knowing it. */
export const timeZone = name === "Etc/Unknown" ? undefined : name;
