/* Writes SVG elements, and the style sheet that gives them a light and a dark look. */
#include "bench/harness/svg.h"

#include <stdarg.h>

/* The picture has a background of its own, so it is readable where the page's does not match.
 * Shapes take their colour from `color`, so one class serves a line, a dot and a label. */
static const char style_sheet[] =
    "svg { color: #1f2328; font: 12px sans-serif }\n"
    "text, circle { fill: currentColor }\n"
    "line, .ring { stroke: currentColor; stroke-width: 1.5 }\n"
    ".paper { fill: #ffffff } .ring { fill: none }\n"
    ".title { font-size: 15px } .title, .bold { font-weight: bold }\n"
    ".middle { text-anchor: middle } .end { text-anchor: end }\n"
    ".dashed { stroke-dasharray: 4 3 } .spread { stroke-width: 4; opacity: 0.45 }\n"
    ".grid { color: #d8dee4; stroke-width: 1 } .faint { color: #59636e }\n"
    ".met, .s0 { color: #0969da } .missed, .s1 { color: #c2410c }\n"
    ".s2 { color: #1a7f37 } .s3 { color: #8250df } .s4 { color: #59636e }\n"
    "@media (prefers-color-scheme: dark) {\n"
    "  svg { color: #e6edf3 } .paper { fill: #0d1117 }\n"
    "  .grid { color: #30363d } .faint { color: #9198a1 }\n"
    "  .met, .s0 { color: #58a6ff } .missed, .s1 { color: #fb923c }\n"
    "  .s2 { color: #3fb950 } .s3 { color: #bc8cff } .s4 { color: #9198a1 }\n"
    "}\n";

/* Anything but printable ASCII might not be valid XML. */
static void put_escaped(FILE *out, const char *text)
{
    for (; *text != '\0'; text++)
        if (*text == '<' || *text == '>' || *text == '&')
            fprintf(out, "&#%d;", *text);
        else
            fputc(*text >= ' ' && *text <= '~' ? *text : '?', out);
}

void svg_begin(FILE *out, struct point size, const char *title)
{
    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%.0f\" "
            "viewBox=\"0 0 %.0f %.0f\" role=\"img\">\n<title>",
            size.x, size.y, size.x, size.y);
    put_escaped(out, title);
    fprintf(out, "</title>\n<style>\n%s</style>\n", style_sheet);
    fputs("<rect class=\"paper\" width=\"100%\" height=\"100%\"/>\n", out);
}

void svg_end(FILE *out)
{
    fputs("</svg>\n", out);
}

void svg_line(FILE *out, const char *style, struct point from, struct point to)
{
    fprintf(out, "<line class=\"%s\" x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\"/>\n", style,
            from.x, from.y, to.x, to.y);
}

void svg_circle(FILE *out, const char *style, struct point centre, double radius)
{
    fprintf(out, "<circle class=\"%s\" cx=\"%.1f\" cy=\"%.1f\" r=\"%g\"/>\n", style, centre.x,
            centre.y, radius);
}

void svg_text(FILE *out, const char *style, struct point at, const char *format, ...)
{
    char text[256];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);

    fprintf(out, "<text class=\"%s\" x=\"%.1f\" y=\"%.1f\">", style, at.x, at.y);
    put_escaped(out, text);
    fputs("</text>\n", out);
}
