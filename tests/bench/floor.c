/* Puts a program that does nothing on each tracepoint that it is given, and waits for a signal. */
#include <bpf/bpf.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					    { .code = BPF_JMP | BPF_EXIT } };

	for (int i = 1; i < argc; i++) {
		int program =
			bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "GPL", nothing, 2, NULL);

		if (program < 0 || bpf_raw_tracepoint_open(argv[i], program) < 0) {
			perror(argv[i]);
			return 1;
		}
	}
	return pause();
}
