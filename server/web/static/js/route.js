// The address holds the whole state of a page, so that it can be shared and gone back to:
// #/collections/NAME/TAB?PARAMETERS.

/** @typedef {Record<string, string | number | undefined>} Parameters Left out if undefined. */

export function currentRoute() {
  const [path, ...query] = location.hash.slice(1).split('?');
  const [, section, name, tab] = path.split('/');
  return {
    collection: section === 'collections' && name ? decodeURIComponent(name) : undefined,
    tab: tab || 'search',
    parameters: new URLSearchParams(query.join('?')),
  };
}

/**
 * @param {string} collection
 * @param {Parameters} parameters
 */
export function address(collection, tab = 'search', parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).flatMap(
    ([name, value]) => value === undefined ? [] : [[name, String(value)]])).toString();
  const path = `#/collections/${encodeURIComponent(collection)}`;
  return path + (tab === 'search' ? '' : `/${tab}`) + (query && `?${query}`);
}

/** Draws the current page again, from fresh data. */
export function reload() {
  window.dispatchEvent(new HashChangeEvent('hashchange'));
}

/** @param {string} hash */
export function go(hash) {
  const before = location.href;
  location.hash = hash;
  if (location.href === before) reload();
}
