// The search tab: a form, then either the items to pick a query from or the results.

import {call} from '../api.js';
import {fill, h} from '../dom.js';
import {modelName} from '../format.js';
import {itemCard, itemList} from '../items.js';
import {go, reload} from '../route.js';
import {actionButton, empty, field, loading, panel, select} from '../widgets.js';
import {resultsView} from './results.js';

/** @typedef {import('../page.js').Page} Page */

// Searching under a model that is not live embeds every item, so a collection with more
// values than this is compared only on request.
const COMPARED_UNASKED = 50e6;

/**
 * The address's parameters, with their defaults.
 * @param {Page} page
 */
function readSettings({parameters, collection}) {
  const compare = collection.model_version > 0 &&
    collection.item_count * collection.dimension <= COMPARED_UNASKED;
  return {
    by: parameters.get('by') ?? 'id',
    q: parameters.get('q') ?? '',
    filter: parameters.get('filter') ?? '',
    k: parameters.get('k') ?? '10',
    model: parameters.get('model') ?? 'live',
    versus: parameters.get('versus') ?? (compare ? '0' : 'none'),
  };
}

/** @typedef {ReturnType<typeof readSettings>} Settings */

/**
 * @param {Page} page
 * @param {Settings} settings
 * @param {v1.Model[]} models
 */
function searchForm(page, settings, models) {
  /** @type {[string, string][]} */
  const versions = models.map(({version}) => [String(version), modelName(version)]);
  const query = h('input', {id: 'q', name: 'q', value: settings.q, autocomplete: 'off'});
  const showHint = () => {
    query.placeholder = by.value === 'id' ? 'Type an id, or pick an item' : '0.12, 0.5, 0.33, …';
  };
  const by = select('by', [['id', 'Item id'], ['vector', 'Vector']], settings.by, showHint);
  showHint();

  const submit = () => form.requestSubmit();
  const form = h('form', {class: 'search', role: 'search'},
    field('Search by', by),
    field('Query', query, 'wide'),
    field('Filter', h('input', {
      id: 'filter', name: 'filter', class: 'code', value: settings.filter, spellcheck: 'false',
      placeholder: "brand = 'acme' AND price < 10",
    }), 'wide'),
    field('Results', h('input', {
      id: 'k', name: 'k', type: 'number', min: 1, max: 200, required: true, value: settings.k,
    })),
    field('Model', select('model', [['live', 'Live'], ...versions], settings.model, submit)),
    field('Compare with', select('versus', [['none', 'Nothing'], ...versions], settings.versus, submit)),
    h('button', {id: 'search', class: 'primary'}, 'Search'));
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    // Only what the user changed, so that the defaults go on following the live model.
    const values = new FormData(form);
    const changed = Object.entries(settings).filter(([name, before]) => values.get(name) !== before);
    go(page.linkWith(Object.fromEntries(changed.map(([name]) => [name, String(values.get(name))]))));
  });
  return form;
}

/**
 * @param {Page} page
 * @param {string} filter
 */
async function browser(page, filter) {
  const list = h('div');
  /** @type {HTMLElement[]} */
  const cards = [];
  let token = '';
  const showMore = async () => {
    const reply = await call('ListItems', {
      collection: page.name, filter, page_size: 40, page_token: token, omit_vectors: !page.drawVectors,
    }, page.signal);
    cards.push(...reply.items.map(
      (item) => itemCard(item, {href: page.linkWith({by: undefined, q: item.id})})));
    fill(list, itemList(cards));
    token = reply.next_page_token;
    more.hidden = !token;
  };
  const more = actionButton({class: 'more'}, showMore, 'Show more');
  await showMore();
  if (cards.length === 0) return empty('No item matches the filter', h('pre', {}, filter));
  return panel('Items', h('span', 'muted', 'Pick one to find its nearest neighbors'), list, more);
}

/** @param {Page} page */
export async function searchView(page) {
  if (page.collection.item_count === 0) {
    page.addEventListener('change', () => page.collection.item_count > 0 && reload());
    return empty('No items yet',
      h('p', {}, 'Import a file of vectors, and they appear here.'),
      h('pre', {}, 'nearbound import COLLECTION vectors.npy --metadata items.csv'));
  }
  page.addEventListener('activation', reload);
  const settings = readSettings(page);
  const models = await page.models();
  return h('div', 'stack',
    searchForm(page, settings, models),
    settings.q ? loading(resultsView(page, settings, models), 'Searching…') :
      loading(browser(page, settings.filter)));
}
