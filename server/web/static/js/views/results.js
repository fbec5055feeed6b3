// A query and its neighbors, under one model or two side by side.

import {call} from '../api.js';
import {h, icon} from '../dom.js';
import {baseDistance, decimal, describeModel, percent} from '../format.js';
import {fieldsOf, itemCard, itemList} from '../items.js';
import {go} from '../route.js';
import {actionButton, badge, empty, field, notice, select} from '../widgets.js';

/** @typedef {import('../page.js').Page} Page */
/** @typedef {import('./search.js').Settings} Settings */

/**
 * @typedef {object} Query
 * @property {Sparse<v1.Point>} point
 * @property {import('../items.js').Shown} item
 * @property {string} field Results are marked by whether they share this with the query.
 */

/** @param {string} text Numbers between commas or spaces, with or without brackets. */
function parseVector(text) {
  return text.split(/[\s,[\]]+/).filter(Boolean).map((word, i) => {
    if (Number.isFinite(Number(word))) return Number(word);
    throw new Error(`Value ${i + 1} of the vector, "${word}", is not a number.`);
  });
}

/**
 * @param {Page} page
 * @param {Settings} settings
 * @returns {Promise<Query>}
 */
async function findQuery(page, {by, q}) {
  if (by === 'vector') {
    const values = parseVector(q);
    const item = {id: 'Your vector', vector: page.drawVectors ? values : [], metadata: {}};
    return {point: {vector: values}, item, field: ''};
  }
  const {items: [item]} = await call(
    'GetItems', {collection: page.name, ids: [q], omit_vectors: !page.drawVectors}, page.signal);
  const name = page.parameters.get('mark') ?? 'label';
  return {point: {id: q}, item, field: fieldsOf(item).has(name) ? name : ''};
}

/**
 * @param {Query} query
 * @param {v1.Neighbor} neighbor
 */
function shares(query, neighbor) {
  return fieldsOf(neighbor).get(query.field) === fieldsOf(query.item).get(query.field);
}

/**
 * Two buttons that store the user's verdict on a result.
 * @param {Page} page
 * @param {Query} query
 * @param {string} id
 * @param {number} version The model that found the result.
 */
function feedback(page, query, id, version) {
  const buttons = [true, false].map((similar) => {
    const title = `Judge ${id} ${similar ? 'similar' : 'dissimilar'} to the query`;
    const button = actionButton({title, 'aria-label': title, 'aria-pressed': 'false'}, async () => {
      const pair = {a: query.point, b: {id}, similar};
      await call('AddJudgements', {
        collection: page.name,
        judgements: [{pair, source: 'SEARCH_FEEDBACK', model_version: version}],
      });
      for (const other of buttons) other.ariaPressed = String(other === button);
    }, icon(similar ? 'check' : 'cross'));
    return button;
  });
  return h('span', 'feedback', buttons);
}

/**
 * @param {Page} page
 * @param {Query} query
 * @param {v1.SearchResult} result
 * @param {v1.SearchResult | undefined} rival The other column's.
 */
function neighborCards(page, query, result, rival) {
  const rivalIds = new Set(rival?.neighbors.map(({id}) => id));
  const scoreName = result.model_version === 0 ? baseDistance(page.collection) : 'Distance';
  return result.neighbors.map((neighbor, rank) => {
    const probability = neighbor.match_probability;
    const marks = h('div', 'marks',
      h('span', 'rank', String(rank + 1)),
      rivalIds.has(neighbor.id) && badge('In both'),
      query.field && !shares(query, neighbor) && badge('Differs', 'bad'));
    const score = h('div', 'score',
      h('span', {title: scoreName}, decimal(neighbor.distance ?? NaN)),
      probability !== undefined &&
        h('span', {class: 'muted', title: 'Chance of a match'}, percent(probability, 0)));
    return itemCard(neighbor, {
      href: page.linkWith({by: undefined, q: neighbor.id}),
      extra: [marks, score, feedback(page, query, neighbor.id, result.model_version)],
    });
  });
}

/**
 * @param {Page} page
 * @param {Query} query
 * @param {v1.SearchResult} result
 * @param {v1.SearchResult | undefined} rival
 * @param {v1.Model | undefined} model
 */
function column(page, query, result, rival, model) {
  const {neighbors} = result;
  const sharing = neighbors.filter((neighbor) => shares(query, neighbor)).length;
  return h('section', {'class': 'panel results', 'data-model': result.model_version},
    h('header', 'row',
      h('div', 'grow',
        h('div', 'row', h('h2', {}, `Model ${result.model_version}`), model?.live && badge('Live', 'good')),
        model && h('p', 'muted', describeModel(model, page.collection))),
      query.field && neighbors.length > 0 && h('p', 'tally',
        h('strong', {}, `${sharing} of ${neighbors.length}`),
        h('span', 'muted', `share the query's ${query.field}`))),
    neighbors.length > 0 ? itemList(neighborCards(page, query, result, rival)) :
      empty('No results', h('p', {}, 'No other item matches the filter.')));
}

/**
 * @param {Page} page
 * @param {Query} query
 */
function queryPanel(page, query) {
  const names = [...fieldsOf(query.item).keys()];
  /** @type {[string, string][]} */
  const choices = names.map((name) => [name, name]);
  const mark = select('mark', [['', 'Nothing'], ...choices], query.field,
    () => go(page.linkWith({mark: mark.value})));
  return h('section', {'class': 'panel query', 'aria-label': 'Query'},
    itemCard(query.item),
    names.length > 0 && field('Check results against', mark),
    h('a', {class: 'button', href: page.linkWith({by: undefined, q: undefined})}, 'Browse items'));
}

/**
 * @param {Page} page
 * @param {Settings} settings
 * @param {v1.Model[]} models
 */
export async function resultsView(page, settings, models) {
  const live = page.collection.model_version;
  const query = await findQuery(page, settings);
  const versions = new Set([settings.versus, settings.model]
    .filter((choice) => choice !== 'none').map((choice) => choice === 'live' ? live : Number(choice)));
  const replies = await Promise.all([...versions].map((version) => call('Search', {
    collection: page.name,
    queries: [query.point],
    k: Number(settings.k),
    filter: settings.filter,
    include_metadata: true,
    include_vectors: page.drawVectors,
    preview_model_version: version === live ? undefined : version,
    max_reply_bytes: 32 << 20,
  }, page.signal)));
  const results = replies.map((reply) => reply.results[0]);
  return [
    queryPanel(page, query),
    replies.some((reply) => reply.details_missing) &&
      notice('warn', 'The store cannot be reached, so some results lack their details.'),
    h('div', 'columns', results.map((result, i) => column(page, query, result, results[1 - i],
      models.find(({version}) => version === result.model_version)))),
  ];
}
