// Three threads hash their shards, and a poor key has put nearly everything into one.
#include <cstdio>
#include <functional>
#include <thread>
#include <vector>

static void digest(const std::vector<unsigned> &shard, unsigned &result)
{
	unsigned state = 1;
	for (unsigned key : shard)
		for (unsigned round = 0; round < 400; round++) // CAUSE
			state = (state ^ key) * 31 + round;    // CAUSE
	result += state;
}

int main()
{
	std::vector<unsigned> shards[3];
	unsigned results[3] = {};
	for (unsigned key = 0; key < 50000; key++)
		shards[key % 64 < 2 ? key % 64 : 2].push_back(key);
	for (int batch = 0; batch < 10; batch++) {
		std::vector<std::thread> threads;
		for (int i = 0; i < 3; i++)
			threads.emplace_back(digest, std::cref(shards[i]), std::ref(results[i]));
		for (std::thread &thread : threads)
			thread.join();
	}
	std::printf("%u\n", results[0] + results[1] + results[2]);
}
