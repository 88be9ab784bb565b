// Gives each small event an allocation of its own, and another for its tag.
#include <cstdio>
#include <memory>
#include <string>

struct Event {
	explicit Event(long at) : time(at), tag(40, 'x') // CAUSE
	{
	}
	long time;
	std::string tag;
};

static std::shared_ptr<Event> latest;

static void publish(long time)
{
	latest = std::make_shared<Event>(time); // CAUSE
}

int main()
{
	long total = 0;
	for (long time = 0; time < 5000000; time++) {
		publish(time);
		total += latest->time;
	}
	std::printf("%ld\n", total);
}
