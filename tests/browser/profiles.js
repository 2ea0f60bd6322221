// Folded stacks for the tests.

/** One second. Left to right: flusher 20%, then worker's parse 30% and read 50%. */
export const SMALL = `\
flusher;main;fsync;io_schedule_[k];[uninterruptible] 200000
worker;serve;parse;parse;hash_[i];[running] 200000
worker;serve;parse;script_[j];[runnable] 100000
worker;serve;read;schedule_[k];[sleeping] 500000
`;

export const HOSTILE_NAMES = [
  "</script><script>alert(1)</script>",
  "<!--<script>",
  "<img src=x onerror=alert(1)>",
  "]]></title></svg>&amp",
  "\"'\\u0041${alert(1)}`",
  "{{script}}%s%n",
  "__proto__",
  "日本語😀",
];

/** Each hostile name is a thread, and all are equally wide. */
export const HOSTILE = HOSTILE_NAMES.map((name) => `${name};[running] 1000\n`).join("");

export const MALFORMED = Buffer.from("a\xff\xc0\x01b;[running] 1000\n", "latin1");

/** One stack, from the thread `deep` down to `f<depth - 1>`. */
export function deepStack(depth, thread = "deep") {
  const frames = Array.from({ length: depth }, (_, level) => `f${level}`);
  return `${thread};${frames.join(";")};[sleeping] 1000\n`;
}

/** Stacks of 1 ms that part early, so that 100,000 make over two million frames. */
export function manyStacks(count = 100_000) {
  const tail = Array.from({ length: 19 }, (_, level) => `step${level}`).join(";");
  const line = (_, i) => `pool;job${i % 10};task${i};${tail};[${i % 4 ? "sleeping" : "running"}] 1000\n`;
  return Array.from({ length: count }, line).join("");
}

/** Before and after, one second wide. Left to right: cache 20%, parse 30%, query 20%, read 30%. */
export const CHANGED = `\
worker;serve;cache;[running] 200000 0
worker;serve;parse;[running] 300000 300000
worker;serve;query;tcp_recvmsg_[k];[sleeping] 0 200000
worker;serve;read;[sleeping] 150000 300000
`;

/** One second, in which a teller waits for a writer's lock, and a listener for nothing. */
export const CONTENDED = `\
writer;post;fdatasync;io_schedule_[k];[uninterruptible] 750000
writer;post;[runnable] 250000
teller;post;pthread_mutex_lock;futex_wait_[k];[sleeping];--;post;release;writer 750000
teller;audit;[running] 250000
listener;main;epoll_wait;do_epoll_wait_[k];ep_poll_[k];[sleeping] 1000000
`;

const STRING = "std::basic_string<char, std::char_traits<char>, std::allocator<char> >";
export const LONG_NAME = `std::map<${STRING}, std::vector<${STRING}, std::allocator<${STRING} > > >::operator[]`;

/** One second. Left to right: an unnamed function 25%, and the long name 75%. */
export const TEMPLATED = `\
index;main;libstdc++.so.6+0xb1f590;[running] 250000
index;main;${LONG_NAME};[running] 750000
`;
