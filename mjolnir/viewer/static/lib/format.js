// Numbers, times and other people's text, as they are shown.
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const cents = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });
const COLOURS = /\x1b\[[0-9;?]*[A-Za-z]/g;
const SPANS = [
  [86400, "d"],
  [3600, "h"],
  [60, "m"],
  [1, "s"],
];

export const count = (number) => compact.format(number);
export const percent = (share) => `${Math.round(share * 100)}%`;
export const plural = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
export const grams = (mass) => (mass < 1000 ? `${count(mass)} g` : `${count(mass / 1000)} kg`);
export const bytes = (size) => (size < 1000 ? `${size} B` : `${count(size).replace("B", "G")}B`);

export function dollars(amount) {
  return amount > 0 && amount < 0.01 ? `$${Number(amount.toPrecision(2))}` : cents.format(amount);
}

/** Such as "3h 20m", in at most `units` units. */
export function duration(seconds, units = 2) {
  let left = Math.max(Math.round(seconds), 0);
  const first = SPANS.findIndex(([size]) => left >= size);
  if (first < 0) return "0s";
  const parts = SPANS.slice(first, first + units).map(([size, unit]) => {
    const whole = Math.floor(left / size);
    left -= whole * size;
    return whole ? whole + unit : "";
  });
  return parts.join(" ").trim();
}

export function moment(milliseconds, withTime = true, timeZone = undefined) {
  const time = withTime ? { hour: "numeric", minute: "2-digit" } : {};
  return new Date(milliseconds).toLocaleString([], { month: "short", day: "numeric", ...time, timeZone });
}

/** A message from the daemon, which begins in lower case and has no full stop. */
export function sentence(text) {
  return visible(text.charAt(0).toUpperCase() + text.slice(1) + (/[.?!]$/.test(text) ? "" : "."));
}

/** A command's output. */
export const printed = (output) => visible(output.replace(COLOURS, "").replaceAll("\r\n", "\n"));

/** Control characters, and those that reverse text, are shown and so have no effect. */
export function visible(text) {
  return String(text ?? "").replace(
    /[\0-\x08\x0b\x0c\x0e-\x1f\u202a-\u202e\u2066-\u2069]/g,
    (character) => {
      const code = character.charCodeAt(0);
      return code < 32 ? String.fromCharCode(0x2400 + code) : `<U+${code.toString(16)}>`;
    },
  );
}
