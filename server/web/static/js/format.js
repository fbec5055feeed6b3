// Numbers, times and enum values as people read them.

/** @param {number | string} value A 64-bit integer arrives as a string. */
export function count(value) {
  return Number(value).toLocaleString('en');
}

/**
 * @param {number | string} value
 * @param {string} noun
 */
export function plural(value, noun) {
  const ending = noun.endsWith('ch') ? 'es' : 's';
  return `${count(value)} ${noun}${Number(value) === 1 ? '' : ending}`;
}

/** @param {number} share */
export function percent(share, digits = 1) {
  return `${(100 * share).toFixed(digits)}%`;
}

/** @param {number} share A difference of two shares. */
export function points(share) {
  return `${share < 0 ? '−' : '+'}${Math.abs(100 * share).toFixed(1)}`;
}

/** @param {number} value */
export function decimal(value) {
  return value.toLocaleString('en', {minimumSignificantDigits: 3, maximumSignificantDigits: 3});
}

/** @param {string} value */
export function bytes(value) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
  const power = Math.floor(Math.log2(Math.max(1, Number(value))) / 10);
  return `${(Number(value) / 1024 ** power).toFixed(power > 1 ? 1 : 0)} ${units[power]}`;
}

/** @param {string} value In RFC 3339. */
export function time(value) {
  return value && new Date(value).toLocaleString([], {dateStyle: 'medium', timeStyle: 'short'});
}

/**
 * Turns LOSS_N_PAIR with the prefix LOSS, or n_pair with none, into "N pair".
 * @param {string} name
 */
export function words(name, prefix = '') {
  const text = name.toLowerCase().replace(prefix && `${prefix.toLowerCase()}_`, '');
  return text[0].toUpperCase() + text.slice(1).replaceAll('_', ' ');
}

/** @param {number} version */
export function modelName(version) {
  return version === 0 ? 'Model 0 (raw)' : `Model ${version}`;
}

/** @param {v1.Collection} collection */
export function baseDistance({metric}) {
  return metric === 'DOT' ? 'Negative dot product' : `${words(metric)} distance`;
}

/**
 * @param {v1.Model} model
 * @param {v1.Collection} collection
 */
export function describeModel({origin, summary}, collection) {
  if (origin === 'BASE' || !summary) return `${baseDistance(collection)} on the raw vectors`;
  return `${words(summary.head, 'HEAD')} map to ${plural(summary.output_dimension, 'dimension')}`;
}
