// Meshes terrain strips; slow because an exact reserve() reallocates the vertices for each quad.
#include <cmath>
#include <cstdio>
#include <vector>

struct Vertex {
	float x, y, z;
};

static float height_at(int x, int y)
{
	float height = 0, scale = 0.01f, weight = 20;
	for (int octave = 0; octave < 10; octave++) {
		height += weight * std::sin(x * scale) * std::cos(y * scale);
		scale *= 2.1f;
		weight *= 0.5f;
	}
	return height;
}

class Mesh
{
public:
	void add_quad(int x, int y)
	{
		vertices.reserve(vertices.size() + 4); // CAUSE
		for (int corner = 0; corner < 4; corner++) {
			int cx = x + corner % 2, cy = y + corner / 2;
			vertices.push_back(Vertex{ float(cx), float(cy), height_at(cx, cy) });
		}
	}

	std::size_t above(float level) const
	{
		std::size_t count = 0;
		for (const Vertex &vertex : vertices)
			count += vertex.z > level;
		return count;
	}

private:
	std::vector<Vertex> vertices;
};

static Mesh build_strip(int strip)
{
	Mesh mesh;
	for (int y = strip * 20; y < (strip + 1) * 20; y++)
		for (int x = 0; x < 100; x++)
			mesh.add_quad(x, y);
	return mesh;
}

int main()
{
	std::size_t dry = 0;
	for (int strip = 0; strip < 70; strip++)
		dry += build_strip(strip).above(2.5f);
	std::printf("%zu vertices above the water\n", dry);
	return 0;
}
