// The list of collections.

import {allPages} from '../api.js';
import {h, refill} from '../dom.js';
import {bytes, count, modelName, plural, words} from '../format.js';
import {keepFresh} from '../fresh.js';
import {address} from '../route.js';
import {badge, empty, table} from '../widgets.js';

/** @param {v1.Collection} collection */
export function stateBadge(collection) {
  if (collection.problem) return badge('Needs attention', 'bad');
  if (collection.unindexed_count > 0) {
    return badge(`Indexing ${plural(collection.unindexed_count, 'item')}`, 'accent');
  }
  return collection.model_stale ? badge('Model is stale', 'warn') : badge('Ready', 'good');
}

/** @param {v1.Collection[]} collections */
function collectionTable(collections) {
  if (collections.length === 0) {
    return empty('No collections yet',
      h('p', {}, 'Import a file of vectors, and it appears here.'),
      h('pre', {}, 'nearbound import products vectors.npy --metadata products.csv'));
  }
  return h('div', 'panel', table(
    ['Name', 'State', 'Live model', 'Base metric', '#Items', '#Dimensions', '#Judgements', '#Memory'],
    collections.map((collection) => [
      h('a', {id: `open-${collection.uid}`, class: 'name', href: address(collection.name)},
        collection.name),
      stateBadge(collection),
      modelName(collection.model_version),
      words(collection.metric),
      count(collection.item_count),
      count(collection.dimension),
      count(collection.judgement_count),
      bytes(collection.memory_bytes),
    ])));
}

/** @param {AbortSignal} signal */
export async function collectionsView(signal) {
  const list = h('div');
  const update = async () => {
    const pages = await allPages('ListCollections', {page_size: 1000}, signal);
    refill(list, collectionTable(pages.flatMap((page) => page.collections)));
  };
  await update();
  return h('div', 'stack', h('h1', {}, 'Collections'), keepFresh(update, signal), list);
}
