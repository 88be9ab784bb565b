# Writes each fenced block to FOLDER/PAGE-LINE.LANGUAGE. Of a console block, the commands remain.
/^```/ && file { close(file); file = ""; next }
/^```/ {
	language = substr($0, 4)
	console = language == "console"
	page = FILENAME
	gsub(/.*\/|\.md$/, "", page)
	file = sprintf("%s/%s-%03d.%s", folder, page, FNR, console ? "sh" : language ? language : "text")
	next
}
file && (!console || sub(/^[$#] /, "")) { print >file }
