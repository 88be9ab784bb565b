// Suggests spellings on three threads; slow because the search runs under the report's mutex.
#include <algorithm>
#include <cstdio>
#include <mutex>
#include <random>
#include <string>
#include <thread>
#include <vector>

typedef std::vector<std::string> Words;

static Words make_words(unsigned seed, int count)
{
	std::mt19937 random(seed);
	Words words(count);
	for (std::string &word : words)
		for (int i = 0; i < 12; i++)
			word += char('a' + random() % 26);
	return words;
}

static int closest(const Words &dictionary, const std::string &typed)
{
	int best = 0;
	for (const std::string &word : dictionary) {
		int same = 0;
		for (std::size_t i = 0; i < word.size(); i++) // CAUSE
			same += word[i] == typed[i];	      // CAUSE
		best = std::max(best, same);
	}
	return best;
}

struct Report {
	std::mutex mutex;
	long suggested = 0;
	long distinct = 0;
};

static void check_chapter(const Words &dictionary, unsigned chapter, Report &report)
{
	Words text = make_words(chapter, 70000);
	std::sort(text.begin(), text.end());
	text.erase(std::unique(text.begin(), text.end()), text.end());
	for (std::size_t i = 0; i < text.size(); i += 130) {
		std::lock_guard<std::mutex> guard(report.mutex); // CAUSE
		if (closest(dictionary, text[i]) >= 6)		 // CAUSE
			report.suggested++;
		report.distinct++;
	}
}

int main()
{
	const Words dictionary = make_words(99, 50000);
	Report report;
	std::vector<std::thread> threads;
	for (unsigned chapter = 1; chapter <= 3; chapter++)
		threads.emplace_back([&, chapter] { check_chapter(dictionary, chapter, report); });
	for (std::thread &thread : threads)
		thread.join();
	std::printf("%ld words sampled, %ld suggestions\n", report.distinct, report.suggested);
	return 0;
}
