# usage: perl pick.pl MANIFEST UNPACKED_DIR OUT_DIR
# Chooses, cleans and cuts each manifest row's documents. gather.sh has unpacked each archive in UNPACKED_DIR/<sha256>.
use strict;
use warnings;
use Compress::Zlib qw(memGunzip inflateInit);
use Digest::MD5 qw(md5);
use Encode qw(decode encode);
use File::Find qw(find);
use File::Path qw(make_path);

my ($manifest, $unpacked, $out) = @ARGV;

# Boilerplate, bundled code by others, and relatives of the programs in the Canterbury and Calgary corpora.
my $unwanted_path = qr{licen[cs]e|copying|copyright|\.min\.|third.?party|vendor|xargs|lzw|compress}i;
my $copyleft = qr{General\s+Public|\b[AL]?GPL|GFDL|Free\s+Documentation|Mozilla\s+Public|\bMPL\b|BY-SA|Share.?Alike|CDDL};
my $advertising_clause = qr{All\s+advertising\s+materials};
my $generated = qr{do not edit|auto-?generated|automatically generated|generated (?:by|from|automatically)}i;
my $comment = qr{/\*.*?\*/\s*|<!--.*?-->\s*|(?:(?://|\#(?![a-z!])|;|--|%|['.]\\")[^\n]*\n)+\s*}s;

# The manifest's filters. Each turns one file, in $_, into one or more documents.
my %filters = (
    '-' => sub { $_ },
    book => \&book,
    latin1book => sub { $_ = encode('UTF-8', decode('latin1', $_)); book() },
    # Aozora Bunko's text, less its header, ruby and typesetting notes.
    aozora => sub { s/\r//g; s/\A.*^-{20,}\n//ms; s/《.*?》|［＃.*?］|｜//g; $_ },
    # The Jargon File's glossary, less its table of contents and its indent.
    jargon => sub { $_ = substr $_, 300_000; s/\A.*?\n\n//s; s/^ +//mg; $_ },
    # R's lazy-load database: zlib streams, each a vector of length-prefixed strings.
    rdb => sub {
        my ($rest, @books) = $_;
        while (length $rest) {
            substr $rest, 0, 4, '';
            my $data = inflateInit()->inflate($rest) // die "bad rdb\n";
            my $book = '';
            $book .= substr($data, pos $data, unpack 'N', $1) . "\n" while $data =~ /\0[\0\x04][\0\x80]\x09(\0...)/gs;
            push @books, $book;
        }
        @books;
    },
    # Sentences of word/TAG tokens, as running text in documents of 100 sentences.
    tagged => sub {
        s/\r//g;
        s{/[^/\s]+(?=\s|\z)}{}g;
        s/ (?=[.,;:?!%)\]]|n't\b|'(?:s|re|ve|ll|d|m)\b)//g;
        s/(?<=[(\[\$]) //g;
        s/" ([^"\n]*?) ?"/"$1"/g;
        map { s/(.*)\n(.*)\n(.*)\n(.*)\n/$1 $2 $3 $4\n\n/gr } /((?:.*\n){100})/g;
    },
    # WordNet's definitions, one a line, in documents of 200.
    glosses => sub { join('', map { ucfirst() . ".\n" } /^\d.* \| (.{60,}?) *$/mg) =~ /((?:.*\n){200})/g },
    # The paragraphs of an HTML page.
    paragraphs => sub {
        my %entity = (lt => '<', gt => '>', amp => '&', quot => '"', nbsp => ' ');
        my $text = join '', map { s/<[^>]*>//gr =~ s/\s+/ /agr =~ s/^ | $//gr . "\n\n" } m{<p>(.*?)(?=</p>|<p>|<h\d|<pre)}gs;
        $text =~ s{&(\w+);}{$entity{$1} // ''}ger =~ s/&#(\d+);/encode('UTF-8', chr $1)/ger =~ s/^.{0,60}\n\n//mgr;
    },
    # The translations in a gettext catalogue, and in a Ren'Py script.
    msgstr => sub { s/"\n"//g; join '', map { s/\\(?=")//gr . "\n" } grep { !/Project-Id/ } /^msgstr\S* "(.{20,})"$/mg },
    renpy => sub { join '', map { s/\{.*?\}|\\(?=")//gr . "\n" } /^ +(?!old\b)\w[\w ]* "(.{20,})"/mg },
);

# A book, less Project Gutenberg's header and footer and the title pages.
sub book {
    s/\r//g;
    s/\A.*?(?:\*\*\* ?START OF|\*END\*)[^\n]*\n//s;
    s/^[^\n]*(?:\*\*\* ?END OF|End of (?:the )?Project Gutenberg).*//msi;
    substr($_, 4000) =~ s/\A.*?\n\n//sr;
}

sub slurp {
    my ($path) = @_;
    open my $file, '<:raw', $path or die "$path: $!\n";
    my $bytes = do { local $/; <$file> };
    $path =~ /\.[gd]z$/ ? memGunzip($bytes) // die "$path: bad gzip\n" : $bytes;
}

# Drops a licence notice from among the comments that open a document.
sub drop_notice {
    my ($text) = @_;
    my ($opening, $comments, $rest) = $text =~ /\A((?:#!|<\?|<!DOCTYPE)[^\n]*\n\s*|\s*)((?:$comment){0,4})(.*)/s;
    my @kept = grep { length() < 200 || !/copyright|licen[cs]e/i } $comments =~ /($comment)/g;
    join '', $opening, @kept, $rest;
}

# At most $limit bytes, ending with a whole line where that loses little, and otherwise with a whole character.
sub cut {
    my ($text, $limit) = @_;
    return $text if length $text <= $limit;
    $text = substr $text, 0, $limit;
    my $end = rindex($text, "\n") + 1;
    $end > $limit / 2 ? substr($text, 0, $end) : $text =~ s/[\xc0-\xff][\x80-\xbf]*\z//r;
}

# Whether a document is UTF-8 text, at least 40% of it in lines that no earlier document has.
my %seen;
sub is_new_text {
    my ($text) = @_;
    return 0 if length $text < 600 || $text =~ /[\0-\x08]/ || !utf8::decode(my $copy = $text);
    my ($new, $all) = (0, 0);
    my @lines = grep { length() > 12 } map { s/^\s+//ar } split /\n/, $text;
    for (@lines) { $all += length; $new += length unless $seen{$_} }
    return 0 if $new <= 0.4 * $all;
    @seen{@lines} = (1) x @lines;
    1;
}

my (undef, @rows) = split /\n/, slurp($manifest);
for my $row (@rows) {
    my ($package, undef, $sha256, undef, undef, $category, $pattern, $cap, $file_cap, $filter) = split /\t/, $row;
    my $root = "$unpacked/$sha256";
    my @paths;
    find({ no_chdir => 1, wanted => sub { push @paths, substr $_, length $root if !-l && -f } }, $root);
    my $is_source = $category =~ /^source/;
    my $taken = 0;
    make_path("$out/$category");

    # Ordering by a hash of the path spreads the picks over the package.
    for my $path (sort { md5($a) cmp md5($b) } grep { s/\.gz$//r =~ /$pattern/ && !/$unwanted_path/ } @paths) {
        last if $cap < 1000;
        local $_ = slurp("$root$path");
        next if $filter eq '-' && (/$copyleft/ || /$advertising_clause/);
        next if $is_source && (substr($_, 0, 1500) =~ $generated || /^.{1000}/m);
        for my $text ($filters{$filter}->()) {
            # A row's first document keeps its notice, so that notices are learnt without dominating.
            $text = cut($taken ? drop_notice($text) : $text, $cap < $file_cap ? $cap : $file_cap);
            next unless is_new_text($text);
            my $name = join '_', $package =~ s/^src://r, unpack('H6', md5("$path $taken")), $path =~ s{.*/|\.[gd]z$}{}gr;
            open my $file, '>:raw', "$out/$category/" . $name =~ s/[^\w.+-]/_/agr or die "$name: $!\n";
            print $file $text;
            close $file or die "$name: $!\n";
            $cap -= length $text;
            $taken++;
        }
    }
    warn "$package: nothing taken for $pattern\n" unless $taken;
}
