// A vector serves as a queue.
#include <algorithm>
#include <cstdio>
#include <vector>

struct Job {
	long id;
	long cost;
};

static long drain(std::vector<Job> &queue)
{
	long total = 0;
	while (!queue.empty()) {
		total += queue.front().cost;
		queue.erase(queue.begin()); // CAUSE
	}
	return total;
}

int main()
{
	std::vector<Job> queue;
	for (long id = 0; id < 40000; id++)
		queue.push_back({ id, id * 7919 % 1000 });
	std::sort(queue.begin(), queue.end(),
		  [](const Job &a, const Job &b) { return a.cost < b.cost; });
	std::printf("%ld\n", drain(queue));
}
