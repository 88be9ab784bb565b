/* Frames a firmware image into packets; slow because the CRC table is rebuilt for each packet. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	IMAGE_SIZE = 4 << 20,
	PAYLOAD = 32,
	DEVICES = 8
};

struct crc {
	uint32_t lookup[256];
};

static void crc_init(struct crc *crc, uint32_t polynomial)
{
	for (uint32_t byte = 0; byte < 256; byte++) {
		uint32_t value = byte;
		for (int bit = 0; bit < 8; bit++)			     /* CAUSE */
			value = (value >> 1) ^ (value & 1 ? polynomial : 0); /* CAUSE */
		crc->lookup[byte] = value;
	}
}

static uint32_t packet_checksum(const uint8_t *data, size_t size)
{
	struct crc crc;
	crc_init(&crc, 0xEDB88320u);
	uint32_t sum = 0xFFFFFFFFu;
	for (size_t i = 0; i < size; i++)
		sum = crc.lookup[(sum ^ data[i]) & 0xFF] ^ (sum >> 8);
	return ~sum;
}

static void build_image(uint8_t *image, uint32_t serial)
{
	uint32_t state = serial;
	for (size_t i = 0; i < IMAGE_SIZE; i++) {
		state = state * 1664525u + 1013904223u;
		image[i] = (uint8_t)(state >> 24);
	}
}

int main(void)
{
	uint8_t *image = malloc(IMAGE_SIZE);
	if (!image) {
		perror("malloc");
		return 1;
	}
	uint32_t manifest = 0;
	size_t packets = 0;
	for (uint32_t device = 0; device < DEVICES; device++) {
		build_image(image, 7001 + device);
		for (size_t at = 0; at < IMAGE_SIZE; at += PAYLOAD, packets++) {
			size_t left = IMAGE_SIZE - at;
			manifest += packet_checksum(image + at, left < PAYLOAD ? left : PAYLOAD);
		}
	}
	printf("%zu packets, manifest %08x\n", packets, (unsigned)manifest);
	free(image);
	return 0;
}
