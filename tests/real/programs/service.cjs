// An HTTP server and its client on a unix socket, with work for the thread pool, for some seconds.
/* global process, setTimeout */
'use strict';
const http = require('http');
const zlib = require('zlib');

const socketPath = 'service.sock';
const end = Date.now() + 1000 * process.argv[2];

function rows() {
  const all = Array.from({ length: 2000 }, (_, id) => ({ id, key: (id * 7919) % 1009 }));
  return JSON.stringify(all.sort((a, b) => a.key - b.key));
}

const server = http.createServer((_, response) => {
  zlib.gzip(rows(), (_, packed) => response.end(packed));
});

function ask() {
  if (Date.now() > end) process.exit();
  http.get({ socketPath }, (response) => response.resume().on('end', () => setTimeout(ask, 1)));
}

server.listen(socketPath, ask);
