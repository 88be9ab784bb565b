// Finds smooth changes in a playlist; slow because it walks a LinkedList by index.
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;

public class Playlist {
    record Song(String artist, int tempo, int seconds) {}

    static List<Song> load(int count) {
        Random random = new Random(3);
        List<Song> songs = new LinkedList<>();
        for (int i = 0; i < count; i++) {
            String artist = "Artist ".concat(Integer.toString(random.nextInt(900)));
            songs.add(new Song(artist, 70 + random.nextInt(90), 120 + random.nextInt(240)));
        }
        return songs;
    }

    static int smoothChanges(List<Song> songs) {
        int smooth = 0;
        int tempo = 0;
        for (int i = 0; i < songs.size(); i++) {
            Song song = songs.get(i); // CAUSE
            if (Math.abs(song.tempo() - tempo) <= 5) {
                smooth++;
            }
            tempo = song.tempo();
        }
        return smooth;
    }

    static Map<String, Integer> airtime(List<Song> songs) {
        Map<String, Integer> seconds = new TreeMap<>();
        for (Song song : songs) {
            seconds.put(song.artist(), seconds.getOrDefault(song.artist(), 0) + song.seconds());
        }
        return seconds;
    }

    public static void main(String[] args) {
        List<Song> songs = load(28000);
        System.out.printf("%d artists, %d smooth changes%n", airtime(songs).size(), smoothChanges(songs));
    }
}
