// Shows an item: its picture, its text and the rest of its metadata.

import {h} from './dom.js';

/** @typedef {{id: string, vector: number[], metadata: Record<string, v1.Value>}} Shown */

// Only inline pictures: a link would tell another host what the user is looking at.
const THUMBNAIL = /^data:image\/[\w.+-]+;base64,[A-Za-z0-9+/]+=*$/;

// The first of these that an item has is shown as its text.
const TEXT_FIELDS = ['text', 'title', 'name', 'description'];

/** @param {v1.Value} value */
export function valueText(value) {
  return Array.isArray(value) ? value.join(', ') : String(value);
}

/** @param {Shown} item */
function thumbnail(item) {
  const uri = item.metadata.thumbnail;
  return typeof uri === 'string' && THUMBNAIL.test(uri) ? uri : undefined;
}

/**
 * The metadata by name, without the picture.
 * @param {Shown} item
 */
export function fieldsOf(item) {
  const names = Object.keys(item.metadata).filter((name) => name !== 'thumbnail' || !thumbnail(item));
  return new Map(names.sort().map((name) => [name, valueText(item.metadata[name])]));
}

/**
 * Row by row, from black at 0 to white at 1. Values beyond those widen the scale.
 * @param {number[]} vector
 */
function drawVector(vector) {
  const side = Math.sqrt(vector.length);
  const low = Math.min(0, ...vector);
  const range = Math.max(1, ...vector) - low;
  const image = new ImageData(side, side);
  vector.forEach((value, i) => {
    const grey = 255 * (value - low) / range;
    image.data.set([grey, grey, grey, 255], 4 * i);
  });
  const canvas = h('canvas', {'class': 'picture', 'width': side, 'height': side, 'aria-hidden': 'true'});
  canvas.getContext('2d')?.putImageData(image, 0, 0);
  return canvas;
}

/**
 * @param {Shown} item Its vector is drawn if it has one.
 * @returns {HTMLElement | undefined}
 */
function picture(item) {
  if (item.vector.length > 0) return drawVector(item.vector);
  const src = thumbnail(item);
  return src ? h('img', {class: 'picture', src, alt: ''}) : undefined;
}

/**
 * @param {Shown} item
 * @param {{href?: string, extra?: import('./dom.js').Child}} options
 */
export function itemCard(item, {href, extra} = {}) {
  const fields = fieldsOf(item);
  const textField = TEXT_FIELDS.find((name) => fields.has(name)) ?? '';
  const text = textField && fields.get(textField);
  if (textField) fields.delete(textField);
  return h('article', 'item',
    picture(item),
    h('div', 'about',
      h(href ? 'a' : 'span', {class: 'id', href, title: item.id, dir: 'auto'}, item.id),
      text && h('p', {class: 'text', title: text, dir: 'auto'}, text),
      fields.size > 0 && h('ul', 'fields', [...fields].map(([name, value]) =>
        h('li', {title: `${name}: ${value}`}, h('span', 'muted', name), ' ', h('bdi', {}, value))))),
    extra);
}

/**
 * Tiles if any card has a picture, else rows.
 * @param {HTMLElement[]} cards
 */
export function itemList(cards) {
  const pictures = cards.some((card) => card.querySelector('.picture'));
  return h('div', pictures ? 'items tiles' : 'items rows', cards);
}
