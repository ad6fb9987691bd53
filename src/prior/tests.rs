//! The file and the projector, on priors that are written by hand. `train` tests trained ones.

use trex_base::{Error, Result};
use trex_mixing::model::context::{Context, check, hash_key, slot};
use trex_mixing::model::node::{Bucket, ROOT};
use trex_mixing::model::{HELD_CONTEXTS, MODELS, Model, PlanKind, Primer, PriorUse};
use xxhash_rust::xxh3::xxh3_64;

use super::rows::{Family, Follower};
use super::tree::capped;
use super::weights::Weights;
use super::*;

fn primed() -> &'static Model {
    Model::primed_for_level(5, PlanKind::Narrow)
}

fn primer(projected: &ProjectedPrior) -> Primer<'_> {
    projected.primer(primed(), PriorUse::Predict)
}

fn hash(context: Context, key: u64) -> u64 {
    hash_key(key, context.held_number().unwrap())
}

/// The bucket that a context with this key finds for a high nibble.
fn find(projected: &ProjectedPrior, context: Context, key: u64) -> Option<Bucket> {
    let hash = hash(context, key);
    let bucket = primer(projected).buckets[slot(hash, projected.bits())];
    (bucket.check() == check(hash)).then_some(bucket)
}

/// A prior with only field rows, each of which one context reads. Each has a key and followers.
fn of_fields(rows: &[(u64, &[(u8, u32)])]) -> Prior {
    let mut contents = Contents::default();
    for &(key, followers) in rows {
        let followers: Vec<_> = followers.iter().map(|it| Follower::new(it.0, it.1)).collect();
        contents.rows[Family::Fields as usize].push(key, 8, &followers);
    }
    Prior::new(&contents, 8, 255)
}

/// Every kind of section, with `rows` rows in each family.
fn random_contents(rows: usize) -> Contents {
    let (mut contents, mut random) = (Contents::default(), fastrand::Rng::with_seed(1));
    for family in Family::ALL {
        let mut row = || {
            let len = *random.choice(family.lens()).unwrap();
            let key = u64::from_be_bytes([0; 8].map(|_| b"aAbB1 \xE9"[random.usize(..7)]));
            (rows::prefix(key, len), len)
        };
        for (key, len) in (0..rows).map(|_| row()).collect::<std::collections::BTreeSet<_>>() {
            let followers = (0..random.usize(1..5)).map(|place| {
                Follower::new(random.u8(..), 1 + (random.u32(..1 << 24) >> (23 - 7 * place)))
            });
            contents.rows[family as usize].push(key, len, &followers.collect::<Vec<_>>());
        }
    }
    contents.text = (0..rows).map(|_| random.u8(b'a'..b'e')).collect();
    let mut weights = Weights::untrained(primed(), PriorUse::Predict);
    for _ in 0..rows {
        let place = random.usize(..weights.values.len());
        weights.values[place].0[random.usize(1..16)] = random.i16(-30_000..30_000);
    }
    contents.weights.push(weights.rounded(1));
    contents
}

/// Reads and projects a file that has this body and a sound hash.
fn project_sealed(body: &[u8]) -> Result<ProjectedPrior> {
    let prior = Prior::read(&[body, &xxh3_64(body).to_le_bytes()].concat()[..])?;
    ProjectedPrior::new(&prior, 8, prior.default_cap(), 1)
}

/// Archives name it by a flag alone, so it can never change.
#[test]
fn the_baked_prior_is_sound_and_is_the_one_that_was_released() {
    let prior = Prior::read(Prior::baked().as_bytes()).unwrap();
    assert_eq!(prior.hash(), 0x0116_958E_CE83_D4CA);
    assert!(prior.as_bytes().len() <= 3_000_000);
    let projected =
        project_device_prior(&prior, prior.default_bits(), prior.default_cap()).unwrap();
    for model in MODELS.iter().filter(|model| model.primed) {
        for usage in [PriorUse::Predict, PriorUse::Seed] {
            assert!(!projected.primer(model, usage).weights.is_empty(), "{} {usage:?}", model.id);
        }
    }
    // Golden archives read only a little of these tables, and all of it is format.
    let Primer { buckets, places, .. } = primer(&projected);
    let places = places.concat().into_iter().flat_map(u32::to_le_bytes).collect::<Vec<_>>();
    let hashes = [xxh3_64(bytemuck::cast_slice(buckets)), xxh3_64(&places)];
    assert_eq!(hashes, [0x5BDC_3688_4CB1_E0F2, 0xD391_BA7D_BF90_582F]);
}

#[test]
fn the_heavier_node_wins_a_slot_whichever_comes_first() {
    let slot_of = |key| slot(hash(Context::Field, key), 8);
    let rival = (2..).find(|&key| slot_of(key) == slot_of(1)).unwrap();
    for (counts, winner, loser) in [([9, 3], 1, rival), ([3, 9], rival, 1)] {
        let prior = of_fields(&[(1, &[(b'a', counts[0])]), (rival, &[(b'a', counts[1])])]);
        let projected = project_device_prior(&prior, 8, 255).unwrap();
        assert_eq!(find(&projected, Context::Field, winner).unwrap().0[ROOT], [9, 0]);
        assert_eq!(find(&projected, Context::Field, loser), None);
        let stats = &projected.stats()[Context::Field.held_number().unwrap()];
        let expected =
            ProjectionStats { model: "field".into(), nodes: 16, placed: 8, mass_kept: 0.75 };
        assert_eq!(*stats, expected);
    }
}

#[test]
fn a_cap_of_two_leaves_one_each_or_two_and_none() {
    // The high nibbles 6 and 14 part at the root, and each is alone below it.
    let prior = of_fields(&[(1, &[(0x61, 1000), (0xE1, 3)])]);
    let bucket = find(&project_device_prior(&prior, 8, 2).unwrap(), Context::Field, 1).unwrap();
    assert_eq!([ROOT, 4, 7, 15].map(|node| bucket.0[node]), [[1, 1], [0, 2], [2, 0], [2, 0]]);
}

#[test]
fn capping_in_one_step_is_halving_again_and_again() {
    let counts = || (0..70).chain([127, 128, 254, 255, 256, 257, 509, 511, 4097, 1 << 24, 1 << 48]);
    for cap in CAPS {
        for pair in counts().flat_map(|zeros| counts().map(move |ones| [zeros, ones])) {
            let mut halved = pair;
            while halved[0] + halved[1] > u64::from(cap) {
                halved = halved.map(|count| count.div_ceil(2));
            }
            assert_eq!(capped(pair, cap).map(u64::from), halved, "{pair:?} to {cap}");
        }
    }
}

#[test]
fn any_number_of_threads_projects_the_same_tables() {
    let prior = Prior::new(&random_contents(3000), 8, 255);
    for bits in [8, 14] {
        let alone = ProjectedPrior::new(&prior, bits, 100, 1).unwrap();
        assert_eq!(alone.stats().len(), HELD_CONTEXTS.len());
        assert!(alone.stats().iter().all(|stats| stats.placed < stats.nodes), "nothing collided");
        for threads in [2, 3, 8, 100] {
            let shared = ProjectedPrior::new(&prior, bits, 100, threads).unwrap();
            assert!(primer(&shared).buckets == primer(&alone).buckets, "{threads} threads");
            assert_eq!(primer(&shared).places, primer(&alone).places);
            assert_eq!(shared.stats(), alone.stats());
        }
    }
}

#[test]
fn bits_or_a_cap_out_of_range_is_an_error() {
    let prior = of_fields(&[]);
    for (bits, cap) in [(0, 2), (7, 2), (25, 2), (u32::MAX, 2), (8, 0), (8, 1), (8, 256)] {
        let result = project_device_prior(&prior, bits, cap);
        assert!(matches!(result, Err(Error::InvalidOption(_))), "{bits} {cap}");
    }
    for (bits, cap) in [(8, 2), (24, 255)] {
        let projected = project_device_prior(&prior, bits, cap).unwrap();
        assert_eq!((projected.bits(), projected.cap()), (bits, cap));
        assert_eq!(projected.source_hash(), prior.hash());
    }
}

#[test]
fn a_file_gives_back_its_contents() {
    let contents = random_contents(500);
    let prior = Prior::read(Prior::new(&contents, 11, 30).as_bytes()).unwrap();
    assert_eq!((prior.default_bits(), prior.default_cap()), (11, 30));
    assert!(prior.contents().unwrap() == contents);
}

#[test]
fn the_manuals_example_is_two_rows_and_some_text() {
    let manual = include_str!("../../docs/format.md");
    let (_, example) = manual.split_once("```prior").unwrap();
    let lines = example.lines().take_while(|line| *line != "```");
    let digits = lines.flat_map(|line| line.split("  ").next().unwrap().split_whitespace());
    let body: Vec<_> = digits.map(|pair| u8::from_str_radix(pair, 16).unwrap()).collect();
    let projected = project_sealed(&body).unwrap();
    let roots = [(2, &b"\0\0\0\0\0\0th"), (3, &b"\0\0\0\0\0 th")].map(|(order, key)| {
        find(&projected, Context::Order(order), u64::from_be_bytes(**key)).unwrap().0[ROOT]
    });
    assert_eq!(roots, [[106, 0], [100, 0]]);
    assert_eq!(primer(&projected).text, b"the ");
}

#[test]
fn a_file_with_any_byte_damaged_or_cut_anywhere_is_refused() {
    let prior = Prior::new(&random_contents(20), 8, 255);
    let bytes = prior.as_bytes();
    for place in 0..bytes.len() {
        let mut damaged = bytes.to_vec();
        damaged[place] ^= 1 << (place % 8);
        for file in [&damaged[..], &bytes[..place], &[bytes, &bytes[place..]].concat()] {
            assert!(matches!(Prior::read(file), Err(Error::BadPrior(_))), "at {place}");
        }
    }
}

#[test]
fn an_endless_file_is_refused() {
    let endless = std::io::Read::chain(&b"\xFATpr"[..], std::io::repeat(1));
    assert!(matches!(Prior::read(endless), Err(Error::OverLimit(_))));
}

#[test]
fn a_malformed_file_with_a_sound_hash_is_refused() {
    let header = b"\xFATpr\x01\x08\xFF";
    let section =
        |tag: u8, body: &[u8]| [&[tag][..], &(body.len() as u32).to_le_bytes(), body].concat();
    let file = |sections: &[Vec<u8>]| [&header[..], &sections.concat()].concat();
    let id = primed().id;
    let cases = [
        (header[..6].to_vec(), "cut short"),
        (b"\xFATpr\x02\x08\xFF".to_vec(), "upgrade"),
        (b"\xFATpr\x01\x19\xFF".to_vec(), "defaults"),
        (b"\xFATpr\x01\x08\x01".to_vec(), "defaults"),
        (file(&[section(5, b"")]), "upgrade"),
        (file(&[b"\x03\xFF\xFF\xFF\xFFtext".to_vec()]), "sections"),
        (file(&[section(3, b""), section(3, b"")]), "sections"),
        (file(&[section(1, b""), section(0, b"")]), "sections"),
        (file(&[section(0, b"\x00x\x00")]), "rows"),
        (file(&[section(0, b"\x09123456789x\x00")]), "rows"),
        (file(&[section(0, b"\x21x\x00")]), "rows"),
        (file(&[section(0, b"\x01bx\x00\x01ax\x00")]), "rows"),
        (file(&[section(0, b"\x01ax\x01")]), "rows"),
        (file(&[section(0, b"\x01ax\x80\x80\x80\x80\x00")]), "rows"),
        (file(&[section(4, &[id])]), "weights"),
        (file(&[section(4, &[id, 2])]), "weights"),
        (file(&[section(4, &[id, 0, 0, 9])]), "weights"),
        (file(&[section(4, &[id, 0, 0, 0xFF, 0xFF, 0xFF, 0x7F])]), "weights"),
    ];
    for (body, word) in cases {
        match project_sealed(&body) {
            Err(Error::BadPrior(message)) if message.contains(word) => (),
            other => panic!("{body:02x?} gave {other:?}, and nothing about {word}"),
        }
    }
    // No section is needed, and a later model's weights are passed over.
    project_sealed(&file(&[section(4, &[63, 0, 0xFF])])).unwrap();
}

#[test]
fn random_damage_under_a_sound_hash_is_projected_or_refused() {
    let prior = Prior::new(&random_contents(30), 8, 255);
    let (body, _) = prior.as_bytes().split_last_chunk::<8>().unwrap();
    let mut random = fastrand::Rng::with_seed(2);
    let projected = (0..1000).filter(|_| {
        let mut damaged = body.to_vec();
        for _ in 0..random.usize(1..3) {
            damaged[random.usize(..body.len())] = [0, 255, random.u8(..)][random.usize(..3)];
        }
        match project_sealed(&damaged) {
            Ok(_) => true,
            Err(Error::BadPrior(_)) => false,
            Err(other) => panic!("{other}"),
        }
    });
    assert!((50..950).contains(&projected.count()));
}
