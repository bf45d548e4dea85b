// Quantities as people read them; the twin of units.py.

function scaled(number, step, units) {
  let power = 0;
  for (; number >= 999.5 && power + 1 < units.length; power++) number /= step;
  return Number(number >= 1 ? number.toPrecision(3) : number.toFixed(2)) + units[power];
}

export const whole = (number) => number.toLocaleString("en");
export const short = (number) => scaled(number, 1000, ["", "k", "M", "G", "T"]);
export const rate = (number) => `${short(number)}/s`;
export const size = (bytes) => scaled(bytes, 1024, [" B", " KiB", " MiB", " GiB", " TiB"]);
export const percent = (share) => `${share > 0 && share < 0.095 ? Number((100 * share).toFixed(1)) : Math.round(100 * share)}%`;

export function duration(seconds) {
  if (seconds < 59.95) return scaled(seconds * 1e6, 1000, [" µs", " ms", " s"]);
  const minutes = Math.floor(Math.round(seconds) / 60);
  if (minutes < 60) return `${minutes} min ${Math.round(seconds) % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}
