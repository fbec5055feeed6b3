// One collection: its state, and the tab that the address names.

import {call} from '../api.js';
import {h, refill} from '../dom.js';
import {bytes, count, modelName, percent, words} from '../format.js';
import {keepFresh} from '../fresh.js';
import {Page} from '../page.js';
import {go} from '../route.js';
import {definitions, messageOf, notice} from '../widgets.js';
import {stateBadge} from './collections.js';
import {labelView} from './label.js';
import {modelsView} from './models.js';
import {searchView} from './search.js';
import {trainView} from './train.js';

/** @type {Map<string, (page: Page) => Promise<HTMLElement>>} */
const TABS = new Map([
  ['search', searchView],
  ['label', labelView],
  ['train', trainView],
  ['models', modelsView],
]);

/** @param {v1.Collection} collection */
function heading(collection) {
  const recall = collection.measured_recall;
  return h('div', 'stack',
    h('div', 'heading',
      h('div', 'row', h('h1', {dir: 'auto'}, collection.name), stateBadge(collection)),
      definitions([
        ['Live model', h('span', {id: 'live-model'}, modelName(collection.model_version))],
        ['Items', count(collection.item_count)],
        ['Dimensions', count(collection.dimension)],
        ['Judgements', h('span', {id: 'judgement-count'}, count(collection.judgement_count))],
        ['Index recall', recall === undefined ? 'Exact' : percent(recall)],
        ['Memory', bytes(collection.memory_bytes)],
      ], 'facts')),
    collection.problem && notice('bad', collection.problem),
    collection.model_stale &&
      notice('warn', 'The collection has grown fourfold since its model was trained. Train again.'));
}

/** @param {Page} page */
function tabBar(page) {
  const onchange = () => go(page.linkWith({images: page.drawVectors ? 0 : 1}));
  return h('div', 'tabs',
    h('nav', {'aria-label': 'Collection'}, [...TABS.keys()].map((tab) => h('a', {
      'id': `tab-${tab}`, 'href': page.link(tab), 'aria-current': tab === page.tab && 'page',
    }, words(tab)))),
    page.canDrawVectors && h('label', 'check',
      h('input', {id: 'images', type: 'checkbox', checked: page.drawVectors, onchange}),
      'Vectors are images'));
}

/**
 * @param {string} name
 * @param {string} tab
 * @param {URLSearchParams} parameters
 * @param {AbortSignal} signal
 */
export async function collectionView(name, tab, parameters, signal) {
  const view = TABS.get(tab);
  if (!view) throw new Error(`A collection has no page "${tab}".`);
  const collection = await call('GetCollection', {collection: name}, signal);
  const page = new Page(collection, tab, parameters, signal);
  const state = h('div', {}, heading(collection));
  page.addEventListener('change', () => refill(state, heading(page.collection)));
  const content = await view(page).catch((error) => notice('bad', messageOf(error)));
  return h('div', 'stack', keepFresh(() => page.refresh(), signal), state, tabBar(page), content);
}
