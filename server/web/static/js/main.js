// Draws the page that the address names.

import {ApiError} from './api.js';
import {byId, fill, h} from './dom.js';
import {askForKey, currentKey} from './key.js';
import {currentRoute, reload} from './route.js';
import {collectionView} from './views/collection.js';
import {collectionsView} from './views/collections.js';
import {empty, messageOf} from './widgets.js';

let visit = new AbortController();

/**
 * @param {unknown} error
 * @param {AbortSignal} signal
 */
function failureView(error, signal) {
  const code = error instanceof ApiError ? error.code : '';
  if (code === 'UNAVAILABLE') setTimeout(() => signal.aborted || reload(), 2000);
  const titles = new Map([
    ['UNAVAILABLE', 'Waiting for the server'],
    ['UNAUTHENTICATED', 'This server needs an API key'],
    ['NOT_FOUND', 'Not found'],
  ]);
  return empty(titles.get(code) ?? 'This page cannot be shown',
    h('p', {role: 'alert'}, messageOf(error)),
    h('div', 'row',
      h('button', {class: 'primary', onclick: reload}, 'Try again'),
      h('a', {class: 'button', href: '#/'}, 'All collections')));
}

/** @param {AbortSignal} signal */
async function currentView(signal) {
  const {collection, tab, parameters} = currentRoute();
  document.title = collection ? `${collection} · Nearbound` : 'Nearbound';
  fill(byId('trail'), h('a', {href: '#/'}, 'Collections'), collection && h('span', {}, collection));
  return collection ? collectionView(collection, tab, parameters, signal) : collectionsView(signal);
}

async function draw() {
  visit.abort();
  visit = new AbortController();
  const {signal} = visit;
  const main = byId('main');
  main.ariaBusy = 'true';
  const view = await currentView(signal).catch((error) => failureView(error, signal));
  if (signal.aborted) return;
  fill(main, view);
  main.ariaBusy = 'false';
  byId('key').hidden = currentKey() === null;
}

byId('key').addEventListener('click', async () => await askForKey(false) && reload());
window.addEventListener('hashchange', draw);
draw();
