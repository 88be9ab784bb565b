// habits NAME ROUNDS [mended]: a slow use of the library, or the same as profile advises it.
// Both print the same number. The slow line is marked with the habit's name.
#include <fcntl.h>
#include <regex.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <iostream>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

static bool mended;
static const long items = 1000;

static std::vector<std::string> make_words()
{
	std::vector<std::string> made;
	for (long i = 0; i < items; i++)
		made.push_back("a word that is too long for a small string " + std::to_string(i));
	return made;
}

static const std::vector<std::string> words = make_words();

static long length()
{
	static std::string text(20 * items, 'a');
	long sum = 0;
	size_t kept = strlen(text.data());
	for (long i = 0; i < items; i++) {
		text[i] = 'b';
		sum += static_cast<long>(mended ? kept : strlen(text.data())); // length
	}
	return sum;
}

static long sorting()
{
	std::vector<long> all;
	for (long i = 0; i < items / 4; i++) {
		all.push_back(i * 7919 % items);
		if (!mended || i + 1 == items / 4)
			std::sort(all.begin(), all.end()); // sorting
	}
	return all[items / 8];
}

static long pattern()
{
	regex_t compiled;
	long found = 0;
	for (long i = 0; i < items / 50; i++) {
		if (!mended || !i)
			found += regcomp(&compiled, "^(a|b){1,40}$", REG_EXTENDED); // pattern
		found += !regexec(&compiled, "a", 0, nullptr, 0);
		if (!mended || i + 1 == items / 50)
			regfree(&compiled);
	}
	return found;
}

__attribute__((noinline)) static bool check(long value)
{
	if (value % 2 && !mended)
		throw 1; // throwing
	return !(value % 2);
}

static long throwing()
{
	long good = 0;
	for (long i = 0; i < items / 4; i++) {
		try {
			good += check(i);
		} catch (int) {
			continue;
		}
	}
	return good;
}

static long tree()
{
	static std::map<long, long> ordered;
	static std::unordered_map<long, long> hashed;
	long sum = 0;
	for (long i = 0; i < 50 * items; i++)
		sum += mended ? hashed[i % 5000] += 1 : ordered[i % 5000] += 1; // tree
	return sum;
}

static long hashing()
{
	static std::unordered_map<std::string, long> by_word;
	static std::unordered_map<long, long> by_number;
	long sum = 0;
	for (long i = 0; i < 20 * items; i++)
		sum += ++(mended ? by_number[i % items] : by_word[words[i % items]]); // hashing
	return sum;
}

template <class Queue> static long drain()
{
	Queue queue(4 * items, 1);
	long sum = 0;
	while (!queue.empty()) {
		sum += queue.front();
		queue.erase(queue.begin()); // shifting
	}
	return sum;
}

static long shifting()
{
	return mended ? drain<std::deque<long>>() : drain<std::vector<long>>();
}

static long search()
{
	static const std::unordered_set<std::string> set(words.begin(), words.end());
	long found = 0;
	for (const std::string &word : words) {
		if (mended)
			found += static_cast<long>(set.count(word));
		else
			found += std::count(words.begin(), words.end(), word); // search
	}
	return found;
}

static long streams()
{
	long digits = 0;
	for (long i = 0; i < items; i++) {
		if (mended) {
			digits += static_cast<long>(std::to_string(i).size());
			continue;
		}
		std::ostringstream stream; // streams
		stream << i;		   // streams
		digits += stream.tellp();
	}
	return digits;
}

__attribute__((noinline)) static long first_size(const std::vector<std::string> &list)
{
	return static_cast<long>(list[0].size());
}

static long copying()
{
	long sum = 0;
	for (long i = 0; i < 20; i++) {
		if (mended)
			sum += first_size(words);
		else
			sum += first_size({ words.begin(), words.end() }); // copying
	}
	return sum;
}

static long indexing()
{
	static std::vector<long> all(50 * items, 1);
	long sum = 0;
	for (size_t i = 1; i < all.size(); i++)
		sum += all[i] * all[i - 1] + all[0] + all[1]; // indexing
	return sum;
}

static long flushing()
{
	static FILE *log = fopen("log", "w");
	long failures = 0;
	for (long i = 0; i < items; i++) {
		failures += fputc('.', log) == EOF;
		if (!mended || i + 1 == items)
			failures += fflush(log); // flushing
	}
	return failures;
}

static long opening()
{
	long opened = 0;
	int file = -1;
	for (long i = 0; i < items; i++) {
		if (!mended || !i)
			file = open("/dev/null", O_RDONLY); // opening
		opened += file >= 0;
		if (!mended || i + 1 == items)
			close(file);
	}
	return opened;
}

static long reading()
{
	static std::vector<char> bytes(4 << 20, 'a');
	static const int file = open("data", O_RDWR | O_CREAT, 0600);
	static const ssize_t size = write(file, bytes.data(), bytes.size());
	long sum = 0;
	size_t wanted = mended ? 1 : size;
	for (long i = 0; i < 10; i++)
		sum += pread(file, bytes.data(), wanted, 0) > 0; // reading
	return sum;
}

int main(int argc, char **argv)
{
	const std::map<std::string, long (*)()> habits = {
		{ "length", length },	  { "sorting", sorting },   { "pattern", pattern },
		{ "throwing", throwing }, { "tree", tree },	    { "hashing", hashing },
		{ "shifting", shifting }, { "search", search },	    { "streams", streams },
		{ "copying", copying },	  { "indexing", indexing }, { "flushing", flushing },
		{ "opening", opening },	  { "reading", reading },
	};
	if (argc < 3)
		return 2;
	mended = argc > 3;
	long sum = 0;
	for (long rounds = strtol(argv[2], nullptr, 10); rounds--;)
		sum += habits.at(argv[1])();
	std::cout << sum << '\n';
}
