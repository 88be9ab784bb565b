/* as-nobody COMMAND...: runs it unprivileged: as 65534:65534 for root, unchanged for others. */
#include <grp.h>

#include "workload.h"

enum {
	NOBODY = 65534
};

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(EXIT_USAGE, "usage: as-nobody COMMAND...");
	if (geteuid() == 0 && (setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY)))
		err(1, "cannot drop privileges");
	become(argv + 1);
}
