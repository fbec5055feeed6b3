// The list of collections.

import {allPages, poll} from '../api.js';
import {fill, h, refill} from '../dom.js';
import {bytes, count, plural, words} from '../format.js';
import {address} from '../route.js';
import {badge, empty, messageOf, notice, table} from '../widgets.js';

/** @param {v1.Collection} collection */
export function stateBadge(collection) {
  if (collection.problem) return badge('Needs attention', 'bad');
  if (collection.unindexed_count > 0) {
    return badge(`Indexing ${plural(collection.unindexed_count, 'item')}`, 'accent');
  }
  return collection.model_stale ? badge('Model is stale', 'warn') : badge('Ready', 'good');
}

/** @param {v1.Collection} collection */
export function liveModel({model_version: version}) {
  return version === 0 ? 'Untrained' : `Model ${version}`;
}

/**
 * Calls `update` every few seconds. The returned element says when that fails.
 * @param {() => Promise<void>} update
 * @param {AbortSignal} signal
 */
export function keepFresh(update, signal) {
  const warning = h('div', {class: 'slot', role: 'status'});
  poll(() => update().then(() => fill(warning), (error) => {
    if (!signal.aborted) refill(warning, notice('warn', `This page is out of date. ${messageOf(error)}`));
  }), signal);
  return warning;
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
      liveModel(collection),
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
