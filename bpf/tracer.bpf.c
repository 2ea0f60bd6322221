// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The BPF programs share their maps and inline their helpers, so they compile as one unit. */
#include "bpf/names.h"
#include "bpf/scan.h"
#include "bpf/switch.h"
#include "bpf/targets.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";
